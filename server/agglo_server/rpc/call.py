"""What every call shares: authentication, reading and writing messages, and the final status."""

from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any, NoReturn, TypeAlias

import grpc
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass

from agglo_kernels.errors import CapacityError, InputError
from agglo_proto.messages import SERVICE
from agglo_proto.v1 import clustering_pb2 as pb
from agglo_server.access import Access, Caller
from agglo_server.errors import failure_of
from agglo_server.jobs.admission import MESSAGE_BYTES, PLAIN_BYTES, Admission, Reservation
from agglo_server.logs import log
from agglo_server.metrics import CALLS, UPLOAD_BYTES

Context: TypeAlias = "grpc.aio.ServicerContext[Any, Any]"
Method: TypeAlias = Callable[["Call", Any], Awaitable[Message | None]]
"""Takes the first request. It returns its one response, or writes several and returns None."""

_READ_SECONDS = 120


class Call:
    def __init__(
        self,
        context: Context,
        kind: type[Message],
        caller: Caller,
        admission: Admission,
        reservation: Reservation,
    ) -> None:
        self.caller = caller
        self.reservation = reservation
        self.request_bytes = 0
        """The size of the last request."""
        self._context = context
        self._kind = kind
        self._admission = admission

    async def read(self) -> Any:
        """The next request, or None after the last."""
        content = await self.reservation.wait_for_peer(self._context.read(), _READ_SECONDS)
        if not isinstance(content, bytes):
            return None
        self.request_bytes = size = len(content)
        self.reservation.count_bytes(size)
        if size > (limit := PLAIN_BYTES if self._kind is pb.ClusterRequest else MESSAGE_BYTES):
            raise CapacityError(
                f"a message of {size:,} bytes is over the limit of {limit:,}; "
                "send the data to Compute or SubmitJob, in chunks of 1 MiB"
            )
        try:
            return self._kind.FromString(content)
        except DecodeError:
            raise InputError(f"the request is not a valid {self._kind.__name__}") from None

    async def refuse_early_end(self, message: str) -> NoReturn:
        """A call that is cut off reads as one that has ended. Only sending tells them apart."""
        await self._context.send_initial_metadata(())
        raise InputError(message)

    async def write(self, response: Message) -> None:
        content = response.SerializeToString()
        await self.reservation.wait_for_peer(self._context.write(content), None)
        self.reservation.count_bytes(len(content))

    async def upload(self, request: Any, size: int) -> AsyncIterator[bytes]:
        """The chunks of an upload, from its first request on.

        An aborted upload can look like a finished one, so only its declared size proves it whole.
        """
        received = 0
        while request is not None:
            chunk = request.chunk
            received += len(chunk)
            if received > size:
                raise InputError(f"the upload is longer than the {size:,} bytes that it declared")
            if received < size and not self.reservation.uploading:
                self._admission.begin_upload(self.reservation)
            UPLOAD_BYTES.inc(len(chunk))
            yield chunk
            request = await self.read()
            if request is not None and any(f.name != "chunk" for f, _ in request.ListFields()):
                raise InputError("after the first message of an upload, send chunks only")
        self.reservation.uploading = False
        if received < size:
            await self.refuse_early_end(
                f"the upload ended after {received:,} of {size:,} declared bytes"
            )


def handlers(service: object, access: Access, admission: Admission) -> grpc.GenericRpcHandler:
    """Serve each method of the protocol by the method of that name on `service`.

    All are registered as byte streams, so a missing or unreadable request gets our own status.
    """

    def handler(name: str, kind: type[Message]) -> Any:
        method: Method = getattr(service, name)

        async def handle(_: object, context: Context) -> None:
            status, peer = grpc.StatusCode.CANCELLED, context.peer()
            try:
                with admission.reservation() as reservation:
                    caller = access.caller(context)
                    call = Call(context, kind, caller, admission, reservation)
                    if (request := await call.read()) is None:
                        await call.refuse_early_end("the call holds no request")
                    if (response := await method(call, request)) is not None:
                        await call.write(response)
                status = grpc.StatusCode.OK
            except grpc.aio.BaseError:
                context.set_code(status)  # the caller has gone, and gRPC does not say why
            except Exception as error:
                status, message = failure_of(error)
                log.info("call failed", method=name, status=status.name, peer=peer)
                context.set_code(status)
                context.set_details(message)
            finally:
                if status is grpc.StatusCode.CANCELLED:
                    log.info("call cut off", method=name, peer=peer)
                CALLS.labels(name, status.name).inc()

        return grpc.stream_stream_rpc_method_handler(handle)

    return grpc.method_handlers_generic_handler(
        SERVICE.full_name,
        {
            each.name: handler(each.name, GetMessageClass(each.input_type))
            for each in SERVICE.methods
        },
    )
