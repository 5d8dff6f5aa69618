"""Decompresses a body piece by piece, so that a stream can be read before it has ended."""

from collections.abc import Callable

from aiohttp.compression_utils import BrotliDecompressor, ZLibDecompressor, ZSTDDecompressor


def decompressor(content_encoding: str) -> Callable[[bytes], bytes]:
    match content_encoding.lower():
        case "gzip" | "x-gzip":
            return ZLibDecompressor("gzip").decompress_sync
        case "deflate":
            return ZLibDecompressor("deflate").decompress_sync
        case "br":
            return BrotliDecompressor().decompress_sync
        case "zstd":
            return ZSTDDecompressor().decompress_sync
    return bytes
