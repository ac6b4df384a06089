"""The header of a stream's first packet, for tests that take streams apart or forge them. See include/codec.h."""

import struct

PACKET_HEADER = struct.Struct("<IHHQQQ")  # magic, stream, format, process, content bits, packet bits


def content_size(stream: bytes) -> int:
    return PACKET_HEADER.unpack_from(stream)[4] // 8


def end_packet_at(stream: bytearray, size: int) -> None:
    PACKET_HEADER.pack_into(stream, 0, *PACKET_HEADER.unpack_from(stream)[:4], 8 * size, 8 * size)
