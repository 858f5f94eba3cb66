/* The yardstick: prints the seconds that libotf2 takes to read an archive's events on one thread and do nothing. */
#include <otf2/otf2.h>
#include <stdio.h>
#include <time.h>

#include "util/base.h"

static SW_VEC(OTF2_LocationRef) locations;

static OTF2_CallbackCode add_location(void *context, OTF2_LocationRef self, OTF2_StringRef name, OTF2_LocationType type,
                                      uint64_t events, OTF2_LocationGroupRef group)
{
    (void)context, (void)name, (void)type, (void)events, (void)group;
    *SW_PUSH(locations) = self;
    return OTF2_CALLBACK_SUCCESS;
}

static void check(OTF2_ErrorCode code)
{
    if (code != OTF2_SUCCESS) {
        fprintf(stderr, "bare_read: %s\n", OTF2_Error_GetDescription(code));
        exit(2);
    }
}

static double now_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    double start_s = now_s();
    uint64_t count;
    OTF2_Reader *reader = argc == 2 ? OTF2_Reader_Open(argv[1]) : NULL;
    check(reader ? OTF2_Reader_SetSerialCollectiveCallbacks(reader) : OTF2_ERROR_ENOENT);
    OTF2_GlobalDefReader *definitions = OTF2_Reader_GetGlobalDefReader(reader);
    OTF2_GlobalDefReaderCallbacks *callbacks = OTF2_GlobalDefReaderCallbacks_New();
    check(OTF2_GlobalDefReaderCallbacks_SetLocationCallback(callbacks, add_location));
    check(OTF2_Reader_RegisterGlobalDefCallbacks(reader, definitions, callbacks, NULL));
    check(OTF2_Reader_ReadAllGlobalDefinitions(reader, definitions, &count));
    SW_EACH (location, locations)
        check(OTF2_Reader_SelectLocation(reader, *location));
    check(OTF2_Reader_OpenEvtFiles(reader));
    SW_EACH (location, locations) {
        OTF2_EvtReader *events = OTF2_Reader_GetEvtReader(reader, *location);
        check(OTF2_Reader_ReadAllLocalEvents(reader, events, &count));
        check(OTF2_Reader_CloseEvtReader(reader, events));
    }
    printf("%.6f\n", now_s() - start_s);
    OTF2_GlobalDefReaderCallbacks_Delete(callbacks);
    OTF2_Reader_Close(reader);
    return 0;
}
