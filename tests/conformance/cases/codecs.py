"""Image files, to the last bit: each of the JPEG decoder's settings, and PNG's depths and colour types."""

import struct
import zlib

import numpy as np

from kit import run, run_raises


def _picture():
    y, x = np.mgrid[:35, :21]
    noise = np.random.RandomState(0).randint(0, 60, (35, 21, 3))
    return np.uint8(np.stack([9 * x, 5 * y, 3 * (x + y)], -1) + noise)


def _digests(arrays):
    return [[list(a.shape), a.dtype.name, zlib.crc32(a.tobytes())] for a in arrays]


def _jpegs(tf):
    encode, picture = tf.image.encode_jpeg, _picture()
    return run(tf, [encode(picture), encode(picture, quality=60, progressive=True), encode(picture, chroma_downsampling=False), encode(picture[..., :1])])


def jpeg_settings(tf, tmp):
    settings = [{}, {"channels": 1}, {"channels": 3}, {"dct_method": "INTEGER_FAST"}, {"dct_method": "INTEGER_ACCURATE"}, {"fancy_upscaling": False}, {"acceptable_fraction": 0.5}, {"try_recover_truncated": True}]
    settings += [{"ratio": ratio} for ratio in (2, 4, 8)]
    decoded = [tf.image.decode_jpeg(data, **each) for data in _jpegs(tf) for each in settings]
    return _digests(run(tf, decoded + [tf.image.adjust_jpeg_quality(_picture(), 40)]))


def jpeg_bytes(tf, tmp):
    dense = tf.image.encode_jpeg(_picture(), density_unit="cm", x_density=10, y_density=20, xmp_metadata="note", optimize_size=True)
    return [zlib.crc32(data) for data in _jpegs(tf) + [run(tf, dense)]]


def damaged_jpegs(tf, tmp):
    data, decode = _jpegs(tf)[0], tf.image.decode_jpeg
    cut = data[:-150]
    readable = [data[:20] + b"\0\0" + data[20:], data[:-2] + b"stray bytes \xff\xd9", data + b"more", cut + b"\xff\xd9"]
    top = decode(cut, try_recover_truncated=True)[:12]
    return _digests(run(tf, [decode(each) for each in readable] + [top])), run_raises(tf, decode(cut))


def _png(colour_type, depth, extra):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    random, count = np.random.RandomState(0), {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}[colour_type]
    samples = random.randint(0, 2**depth, (5, 8, count))
    samples[0, 0] = 1
    if depth < 8:
        rows = np.packbits(np.unpackbits(np.uint8(samples), -1)[..., -depth:].reshape(5, -1), -1)
    else:
        rows = samples.astype(">u%d" % (depth // 8))
    chunks = [chunk(b"IHDR", struct.pack(">IIBBBBB", 8, 5, depth, colour_type, 0, 0, 0))]
    chunks += [chunk(b"sRGB", b"\0")] * (extra == "gamma")
    chunks += [chunk(b"PLTE", np.uint8(random.randint(0, 256, 768)).tobytes())] * (colour_type == 3)
    chunks += [chunk(b"tRNS", b"\0\1" * count)] * (extra == "key" and colour_type < 4)
    chunks += [chunk(b"IDAT", zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows))), chunk(b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunks)


def png_depths_and_colours(tf, tmp):
    data = tf.placeholder(tf.string, [])
    decoded = [tf.image.decode_png(data, channels, dtype) for channels in (0, 1, 3, 4) for dtype in (tf.uint8, tf.uint16)]
    kinds = [(0, 1), (0, 4), (0, 8), (0, 16), (2, 8), (2, 16), (3, 8), (4, 8), (4, 16), (6, 8), (6, 16)]
    with tf.Session() as sess:
        return {
            repr((kind, extra)): [digest[-1] for digest in _digests(sess.run(decoded, {data: _png(*kind, extra)}))]
            for kind in kinds for extra in ("", "gamma", "key")
        }  # fmt: skip
