"""The errors that cross the wire, each with a status of its own."""

from grpc import StatusCode

from agglo_kernels.errors import CapacityError, DeviceError, InputError

STATUS_OF_ERROR: dict[type[Exception], StatusCode] = {
    InputError: StatusCode.INVALID_ARGUMENT,
    CapacityError: StatusCode.RESOURCE_EXHAUSTED,
    DeviceError: StatusCode.FAILED_PRECONDITION,
}
ERROR_OF_STATUS = {status: error for error, status in STATUS_OF_ERROR.items()}
