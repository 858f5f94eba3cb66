/* Writes DIRECTORY/odd.otf2: two ranks, with the oddities of real producers. Location ids are sparse, event counts
 * are wrong, definitions are repeated, and only the second rank has local definitions, which swap two regions and
 * shift its clock by 1000 ticks. A non-blocking collective stays open while each rank does STEPS other calls. */
#include <otf2/otf2.h>
#include <stdlib.h>

enum { MAIN, SEND, RECV, WORK, IALLREDUCE, WAIT, REGIONS, PROGRAM = REGIONS, EMPTY, NODE, HOST, WORLD, CYCLES };
enum { WORLD_COMM = 7, REVERSED_COMM = 900 };

static const char *const strings[] = {"main",     "MPI_Send", "MPI_Recv", "work", "MPI_Iallreduce", "MPI_Wait",
                                      "/opt/app", "",         "node",     "n1",   "MPI_COMM_WORLD", "cycles"};
static const uint64_t locations[] = {0xfffffffff0000001, 5};

static OTF2_FlushType always(void *context, OTF2_FileType type, uint64_t location, void *caller, bool final)
{
    (void)context, (void)type, (void)location, (void)caller, (void) final;
    return OTF2_FLUSH;
}

static void count_cycles(OTF2_EvtWriter *out, uint64_t time, uint64_t total)
{
    OTF2_EvtWriter_Metric(out, NULL, time, 0, 1, &(OTF2_Type){OTF2_TYPE_UINT64},
                          &(OTF2_MetricValue){.unsigned_int = total});
}

static void write_sender(OTF2_EvtWriter *out)
{
    OTF2_EvtWriter_ProgramBegin(out, NULL, 0, PROGRAM, 0, NULL);
    count_cycles(out, 1, 100);
    OTF2_EvtWriter_Enter(out, NULL, 1, MAIN);
    OTF2_EvtWriter_BufferFlush(out, NULL, 10, 15);
    OTF2_EvtWriter_Enter(out, NULL, 10, SEND);
    OTF2_EvtWriter_MpiSend(out, NULL, 20, 0, REVERSED_COMM, 3, 8);
    OTF2_EvtWriter_MpiSend(out, NULL, 20, 2, WORLD_COMM, 3, 8); /* no such rank */
    OTF2_EvtWriter_Leave(out, NULL, 21, SEND);
    OTF2_EvtWriter_Leave(out, NULL, 22, WORK); /* never entered */
    OTF2_EvtWriter_MeasurementOnOff(out, NULL, 30, OTF2_MEASUREMENT_OFF);
    OTF2_EvtWriter_MeasurementOnOff(out, NULL, 40, OTF2_MEASUREMENT_ON);
    count_cycles(out, 41, 130);
}

static void write_receiver(OTF2_EvtWriter *out)
{
    OTF2_EvtWriter_Enter(out, NULL, 1, MAIN);
    OTF2_EvtWriter_Enter(out, NULL, 2, SEND);
    OTF2_EvtWriter_MpiRecv(out, NULL, 3, 1, REVERSED_COMM, 3, 8);
    OTF2_EvtWriter_Leave(out, NULL, 4, SEND);
}

static void write_long_collective(OTF2_EvtWriter *out, long steps)
{
    uint64_t time = 50;
    OTF2_EvtWriter_Enter(out, NULL, time, IALLREDUCE);
    OTF2_EvtWriter_NonBlockingCollectiveRequest(out, NULL, time, 1ULL << 40);
    OTF2_EvtWriter_Leave(out, NULL, ++time, IALLREDUCE);
    for (long step = 0; step < steps; step++) {
        OTF2_EvtWriter_Enter(out, NULL, ++time, WORK);
        OTF2_EvtWriter_Leave(out, NULL, ++time, WORK);
    }
    OTF2_EvtWriter_Enter(out, NULL, ++time, WAIT);
    OTF2_EvtWriter_NonBlockingCollectiveComplete(out, NULL, ++time, OTF2_COLLECTIVE_OP_ALLREDUCE, WORLD_COMM,
                                                 OTF2_COLLECTIVE_ROOT_NONE, 16, 24, 1ULL << 40);
    OTF2_EvtWriter_Leave(out, NULL, time, WAIT);
}

static void write_local_definitions(OTF2_DefWriter *out)
{
    OTF2_IdMap *map = OTF2_IdMap_Create(OTF2_ID_MAP_SPARSE, 2);
    OTF2_IdMap_AddIdPair(map, SEND, RECV);
    OTF2_IdMap_AddIdPair(map, RECV, SEND);
    OTF2_DefWriter_WriteMappingTable(out, OTF2_MAPPING_REGION, map);
    OTF2_IdMap_Free(map);
    OTF2_DefWriter_WriteClockOffset(out, 0, 1000, 0);
    OTF2_DefWriter_WriteClockOffset(out, 100, 1000, 0);
}

static void write_definitions(OTF2_GlobalDefWriter *out, bool with_locations)
{
    OTF2_GlobalDefWriter_WriteClockProperties(out, 2500000000, 0, 1, OTF2_UNDEFINED_TIMESTAMP);
    for (uint32_t id = 0; id < sizeof strings / sizeof *strings; id++)
        OTF2_GlobalDefWriter_WriteString(out, id, strings[id]);
    for (uint32_t id = REGIONS; id-- > 0;)
        OTF2_GlobalDefWriter_WriteRegion(out, id, id, id, EMPTY, OTF2_REGION_ROLE_FUNCTION, OTF2_PARADIGM_USER, 0,
                                         EMPTY, 0, 0);
    OTF2_GlobalDefWriter_WriteSystemTreeNode(out, 0, HOST, NODE, OTF2_UNDEFINED_SYSTEM_TREE_NODE);
    for (uint32_t rank = 0; with_locations && rank < 2; rank++) {
        OTF2_GlobalDefWriter_WriteLocationGroup(out, 9 - rank, EMPTY, OTF2_LOCATION_GROUP_TYPE_PROCESS, 0,
                                                OTF2_UNDEFINED_LOCATION_GROUP);
        OTF2_GlobalDefWriter_WriteLocation(out, locations[rank], EMPTY, OTF2_LOCATION_TYPE_CPU_THREAD, 2, 9 - rank);
    }
    OTF2_GlobalDefWriter_WriteGroup(out, 0, EMPTY, OTF2_GROUP_TYPE_COMM_LOCATIONS, OTF2_PARADIGM_MPI, 0, 2, locations);
    OTF2_GlobalDefWriter_WriteGroup(out, 0, EMPTY, OTF2_GROUP_TYPE_COMM_GROUP, OTF2_PARADIGM_MPI, 0, 2,
                                    (uint64_t[]){0, 1});
    OTF2_GlobalDefWriter_WriteGroup(out, 1, EMPTY, OTF2_GROUP_TYPE_COMM_GROUP, OTF2_PARADIGM_MPI, 0, 2,
                                    (uint64_t[]){1, 0});
    OTF2_GlobalDefWriter_WriteComm(out, REVERSED_COMM, EMPTY, 1, WORLD_COMM, 0);
    OTF2_GlobalDefWriter_WriteComm(out, WORLD_COMM, WORLD, 0, OTF2_UNDEFINED_COMM, 0);
    OTF2_GlobalDefWriter_WriteMetricMember(out, 0, CYCLES, EMPTY, OTF2_METRIC_TYPE_PAPI, OTF2_METRIC_ACCUMULATED_START,
                                           OTF2_TYPE_UINT64, OTF2_BASE_DECIMAL, 0, EMPTY);
    OTF2_GlobalDefWriter_WriteMetricClass(out, 0, 1, &(uint32_t){0}, OTF2_METRIC_SYNCHRONOUS, OTF2_RECORDER_KIND_CPU);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    long steps = strtol(argv[2], NULL, 10);
    static const OTF2_FlushCallbacks flush = {always, NULL};
    OTF2_Archive *archive = OTF2_Archive_Open(argv[1], "odd", OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_MIN,
                                              OTF2_CHUNK_SIZE_MIN, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    OTF2_Archive_SetFlushCallbacks(archive, &flush, NULL);
    OTF2_Archive_SetSerialCollectiveCallbacks(archive);
    OTF2_Archive_OpenEvtFiles(archive);
    for (int rank = 0; rank < 2; rank++) {
        OTF2_EvtWriter *out = OTF2_Archive_GetEvtWriter(archive, locations[rank]);
        (rank ? write_receiver : write_sender)(out);
        write_long_collective(out, steps);
        OTF2_Archive_CloseEvtWriter(archive, out);
    }
    OTF2_Archive_CloseEvtFiles(archive);
    OTF2_Archive_OpenDefFiles(archive);
    OTF2_DefWriter *local = OTF2_Archive_GetDefWriter(archive, locations[1]);
    write_local_definitions(local);
    OTF2_Archive_CloseDefWriter(archive, local);
    OTF2_Archive_CloseDefFiles(archive);
    write_definitions(OTF2_Archive_GetGlobalDefWriter(archive), true);
    /* otf2-print fails on repeated locations, so the archive without steps, which it must read, has none. */
    write_definitions(OTF2_Archive_GetGlobalDefWriter(archive), steps > 0);
    return OTF2_Archive_Close(archive) != OTF2_SUCCESS;
}
