/* The type of each parameter name in the table. The compiler checks every row against mpi.h. */
#ifndef SW_MPI_PARAMETERS_H
#define SW_MPI_PARAMETERS_H

#define SW_TYPED(name) SW_TYPE_##name name

#define SW_TYPE_sendbuf const void *
#define SW_TYPE_comparebuf const void *
#define SW_TYPE_recvbuf void *
#define SW_TYPE_count SW_COUNT_TYPE
#define SW_TYPE_sendcount SW_COUNT_TYPE
#define SW_TYPE_recvcount SW_COUNT_TYPE
#define SW_TYPE_targetcount SW_COUNT_TYPE
#define SW_TYPE_sendcounts const SW_COUNT_TYPE *
#define SW_TYPE_recvcounts const SW_COUNT_TYPE *
#define SW_TYPE_unit SW_DISPLACEMENT_TYPE
#define SW_TYPE_sendoffsets const SW_DISPLACEMENT_TYPE *
#define SW_TYPE_recvoffsets const SW_DISPLACEMENT_TYPE *
#define SW_TYPE_address MPI_Aint
#define SW_TYPE_size MPI_Aint
#define SW_TYPE_sendaddresses const MPI_Aint *
#define SW_TYPE_recvaddresses const MPI_Aint *
#define SW_TYPE_offset MPI_Offset
#define SW_TYPE_type MPI_Datatype
#define SW_TYPE_sendtype MPI_Datatype
#define SW_TYPE_recvtype MPI_Datatype
#define SW_TYPE_targettype MPI_Datatype
#define SW_TYPE_filetype MPI_Datatype
#define SW_TYPE_sendtypes const MPI_Datatype *
#define SW_TYPE_recvtypes const MPI_Datatype *
#define SW_TYPE_peer int
#define SW_TYPE_source int
#define SW_TYPE_root int
#define SW_TYPE_tag int
#define SW_TYPE_recvtag int
#define SW_TYPE_length int
#define SW_TYPE_required int
#define SW_TYPE_code int
#define SW_TYPE_color int
#define SW_TYPE_key int
#define SW_TYPE_reorder int
#define SW_TYPE_outdegree int
#define SW_TYPE_assertion int
#define SW_TYPE_locktype int
#define SW_TYPE_mode int
#define SW_TYPE_argc int *
#define SW_TYPE_provided int *
#define SW_TYPE_flag int *
#define SW_TYPE_dimensions const int *
#define SW_TYPE_periods const int *
#define SW_TYPE_sources const int *
#define SW_TYPE_degrees const int *
#define SW_TYPE_targets const int *
#define SW_TYPE_weights const int *
#define SW_TYPE_outweights const int *
#define SW_TYPE_argv char ***
#define SW_TYPE_text const char *
#define SW_TYPE_comm MPI_Comm
#define SW_TYPE_peercomm MPI_Comm
#define SW_TYPE_newcomm MPI_Comm *
#define SW_TYPE_oldcomm MPI_Comm *
#define SW_TYPE_group MPI_Group
#define SW_TYPE_peergroup MPI_Group
#define SW_TYPE_op MPI_Op
#define SW_TYPE_info MPI_Info
#define SW_TYPE_handler MPI_Errhandler
#define SW_TYPE_handle MPI_Request
#define SW_TYPE_request MPI_Request *
#define SW_TYPE_requests MPI_Request *
#define SW_TYPE_message MPI_Message *
#define SW_TYPE_status MPI_Status *
#define SW_TYPE_win MPI_Win
#define SW_TYPE_newwin MPI_Win *
#define SW_TYPE_oldwin MPI_Win *
#define SW_TYPE_file MPI_File
#define SW_TYPE_newfile MPI_File *
#define SW_TYPE_oldfile MPI_File *
#define SW_TYPE_newsession MPI_Session *
#define SW_TYPE_oldsession MPI_Session *

#endif
