"""The gRPC server. A request goes from `rpc` through `storage` (if submitted) to `jobs`."""
