#include "api/constants.hpp"
#include "api/error/codes.hpp"

namespace hawser::api {

std::string_view meaning_of(int error_class) {
    switch (error_class) {
        case MPI_SUCCESS: return "no error";
        case MPI_ERR_BUFFER: return "invalid buffer";
        case MPI_ERR_COUNT: return "invalid count";
        case MPI_ERR_TYPE: return "invalid datatype";
        case MPI_ERR_TAG: return "invalid tag";
        case MPI_ERR_COMM: return "invalid communicator";
        case MPI_ERR_RANK: return "invalid rank";
        case MPI_ERR_REQUEST: return "invalid request";
        case MPI_ERR_ROOT: return "invalid root";
        case MPI_ERR_GROUP: return "invalid group";
        case MPI_ERR_OP: return "invalid reduction operation";
        case MPI_ERR_TOPOLOGY: return "invalid topology";
        case MPI_ERR_DIMS: return "invalid dimensions";
        case MPI_ERR_ARG: return "invalid argument";
        case MPI_ERR_UNKNOWN: return "unknown error";
        case MPI_ERR_TRUNCATE: return "message longer than its buffer";
        case MPI_ERR_OTHER: return "error of no other class";
        case MPI_ERR_INTERN: return "fault in the MPI library";
        case MPI_ERR_PENDING: return "request still pending";
        case MPI_ERR_IN_STATUS: return "see the error codes in the statuses";
        case MPI_ERR_ACCESS: return "permission denied";
        case MPI_ERR_AMODE: return "invalid file access mode";
        case MPI_ERR_ASSERT: return "invalid assertion";
        case MPI_ERR_BAD_FILE: return "invalid file name";
        case MPI_ERR_BASE: return "invalid base address";
        case MPI_ERR_CONVERSION: return "data conversion function failed";
        case MPI_ERR_DISP: return "invalid displacement";
        case MPI_ERR_DUP_DATAREP: return "data representation already registered";
        case MPI_ERR_FILE_EXISTS: return "file already exists";
        case MPI_ERR_FILE_IN_USE: return "file is open in some process";
        case MPI_ERR_FILE: return "invalid file handle";
        case MPI_ERR_INFO_KEY: return "invalid info key";
        case MPI_ERR_INFO_NOKEY: return "no such info key";
        case MPI_ERR_INFO_VALUE: return "invalid info value";
        case MPI_ERR_INFO: return "invalid info object";
        case MPI_ERR_IO: return "input or output failed";
        case MPI_ERR_KEYVAL: return "invalid attribute key";
        case MPI_ERR_LOCKTYPE: return "invalid lock type";
        case MPI_ERR_NAME: return "no such published name";
        case MPI_ERR_NO_MEM: return "out of memory";
        case MPI_ERR_NOT_SAME: return "processes disagree about a collective call";
        case MPI_ERR_NO_SPACE: return "no space left";
        case MPI_ERR_NO_SUCH_FILE: return "no such file";
        case MPI_ERR_PORT: return "invalid port name";
        case MPI_ERR_QUOTA: return "quota exceeded";
        case MPI_ERR_READ_ONLY: return "file is read-only";
        case MPI_ERR_RMA_ATTACH: return "memory cannot be attached to the window";
        case MPI_ERR_RMA_CONFLICT: return "conflicting accesses to a window";
        case MPI_ERR_RMA_RANGE: return "access outside the window";
        case MPI_ERR_RMA_SHARED: return "memory cannot be shared";
        case MPI_ERR_RMA_SYNC: return "window access out of step with its synchronisation";
        case MPI_ERR_SERVICE: return "invalid service name";
        case MPI_ERR_SIZE: return "invalid size";
        case MPI_ERR_SPAWN: return "processes could not be started";
        case MPI_ERR_UNSUPPORTED_DATAREP: return "unsupported data representation";
        case MPI_ERR_UNSUPPORTED_OPERATION: return "unsupported operation";
        case MPI_ERR_WIN: return "invalid window";
        case MPI_ERR_RMA_FLAVOR: return "wrong kind of window";
        case MPI_ERR_PROC_ABORTED: return "a peer process has ended";
        case MPI_ERR_VALUE_TOO_LARGE: return "value too large for its argument";
        case MPI_ERR_SESSION: return "invalid session";
        case MPI_ERR_ERRHANDLER: return "invalid error handler";
        case MPI_ERR_ABI: return "the call does not fit this ABI";
        case MPIX_ERR_PROC_FAILED: return "a process has failed";
        case MPIX_ERR_PROC_FAILED_PENDING:
            return "a possible sender has failed; the request is still pending";
        case MPIX_ERR_REVOKED: return "revoked communicator";
        default: return "error in the tool interface";
    }
}

}  // namespace hawser::api
