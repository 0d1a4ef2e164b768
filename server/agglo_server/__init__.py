"""The gRPC server of agglo.

A request goes service -> runner -> worker process, which writes its result to a file that any
number of calls then read at their own pace. Start at `service.Service`.
"""
