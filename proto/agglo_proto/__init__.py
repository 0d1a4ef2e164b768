"""The protocol that client and server share: the .proto, its stubs, and arrays <-> messages."""
