"""What needs no card: building streams and graphs, their simulator, and files of handlers."""

import pytest

from ttcpu.resident import Graph, Register, Runtime, Stream

A, B = Register(0), Register(1)


@pytest.mark.parametrize(
    ("value", "wanted"),
    [
        (A + B, 0xF000_0028),
        (B - A, 0x1000_001E),
        (A * 16, 0x50),
        (A & B, 1),
        (A << B, 0x8000_0028),
        (A >> 28, 15),
        (B % 8, 3),
        (B < A, 1),
        (Register(2).xorshift(), 270369),
        (1.5, 0x3FC0_0000),
        (-1, 0xFFFF_FFFF),
    ],
)
def test_registers_are_unsigned_and_wrap(value, wanted):
    stream = Stream()
    stream.set(A, value)

    assert stream.simulate({}, {A: 0xF000_0005, B: 35, Register(2): 1}).registers[0] == wanted


def test_a_graph_calls_the_hosts_handlers():
    graph, calls = Graph(again=B), []
    step = graph.submit("halve", A, result=A)
    graph.submit("note", A, 7, after=[step], when=A)
    graph.set((B, A), after=[step])

    graph.simulate({"halve": lambda word: word // 2, "note": lambda *words: calls.append(words)}, {A: 9})

    assert calls == [(4, 7), (2, 7), (1, 7)]


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda stream, _: Register(16), "from 0 to 15"),
        (lambda stream, _: stream.set(3, 1), "a Register is needed"),
        (lambda stream, _: [stream.label("a") for _ in range(2)], "already has a label"),
        (lambda stream, _: (stream.jump("nowhere"), stream.simulate({})), "no label of the stream"),
        (lambda stream, _: stream.jump("a", when=A, unless=B), "not both"),
        (lambda stream, _: [stream.halt() for _ in range(512)], "at most 511 steps"),
        (lambda stream, _: stream.submit("f", *range(13)), "at most 12 arguments"),
        (lambda stream, _: (stream.submit("f"), stream.simulate({"g": print})), "no handler 'f'"),
        (lambda _, graph: [graph.set() for _ in range(257)], "at most 256 nodes"),
        (lambda _, graph: graph.set(after=[graph.set() for _ in range(5)]), "at most 4 others"),
        (lambda _, graph: graph.set(after=[Graph().set()]), "the same graph"),
    ],
)
def test_a_wrong_program_is_refused(build, words):
    with pytest.raises(ValueError, match=words):
        build(Stream(), Graph())


@pytest.mark.parametrize(
    ("texts", "words"),
    [
        (["// HANDLER(a) {}\n/*\nHANDLER(b) {}\n*/"], "has no HANDLER"),
        (["HANDLER(a) {}", "HANDLER(a) {}"], "both have a handler 'a'"),
        (["".join(f"HANDLER(h{n}) {{}}\n" for n in range(240))], "at most 239 handlers"),
        ([], "needs a file of handlers"),
    ],
)
def test_wrong_files_of_handlers_are_refused_before_the_device_is_touched(tmp_path, texts, words):
    files = [tmp_path / f"{n}.cpp" for n in range(len(texts))]
    for file, text in zip(files, texts, strict=True):
        file.write_text(text)

    with pytest.raises(ValueError, match=words):
        Runtime(None, files)
