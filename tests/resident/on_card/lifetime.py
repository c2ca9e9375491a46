"""Starting, pausing, loading and closing."""

import numpy as np
import pytest
import ttnn

import ttcpu
from ttcpu.resident import Cluster, Register, ResidentError, Stream


def test_a_handler_is_loaded_while_a_stream_runs(start, tmp_path):
    folder, stream = tmp_path / "with space", Stream()
    folder.mkdir()
    first, late = folder / "first.cpp", folder / "late.cpp"
    first.write_text("#if ON_READER\r\nHANDLER(one) { add_to_result(1); }\r\n#endif\r\n")
    stream.label("again")
    stream.submit("one", cores=1)
    stream.wait()
    stream.read_result(Register(0))
    stream.post(Register(0))
    stream.set(Register(1), Register(0) - 2)
    stream.jump("again", when=Register(1))

    with start(first, opt_levels={"compute": "os"}) as runtime:
        job = runtime.run(stream)
        while not job.posts:
            assert not job.done()
        late.write_text('#if ON_WRITER\nHANDLER(late) { asm("fdiv.s f0, f1, f2"); }\n#endif\n')
        with pytest.raises(RuntimeError, match="fdiv"):  # on which a card would stop in silence
            runtime.load(late)
        late.write_text("#if ON_WRITER\nHANDLER(late) { add_to_result(7); }\n#endif\n")
        runtime.load(late)
        assert runtime.submit("late", cores=3).wait() == 21
        assert not job.done()
        first.write_text("#if ON_READER\nHANDLER(one) { add_to_result(2); }\n#endif\n")
        runtime.load(first)
        assert job.wait() == 2
        assert set(job.posts[:-1]) == {1}


def test_ttnn_has_the_cores_during_a_pause(start, chip):
    with start() as runtime:
        with runtime.paused():
            x = ttnn.from_buffer([3.0] * 1024, [32, 32], ttnn.bfloat16, chip, ttnn.TILE_LAYOUT)
            y = ttnn.neg(x)
            job = runtime.submit("twice", y, x, 1, cores=1)
            with pytest.raises(ValueError, match="paused"):
                job.wait()
        job.wait()
        assert (runtime.read(x) == -6).all()
        late = ttnn.allocate_tensor_on_device(x.spec, chip)
        with pytest.raises(ValueError, match="make tensors before"):
            runtime.submit("echo", late)


@pytest.mark.parametrize("layout", [ttnn.TILE_LAYOUT, ttnn.ROW_MAJOR_LAYOUT], ids=["tiles", "rows"])
def test_tensors_are_read_and_written_as_ttnn_does(start, chip, layout):
    kinds = [([3, 40, 70], ttnn.bfloat16), ([50], ttnn.float32), ([33, 5], ttnn.int32), ([2, 1, 9, 66], ttnn.uint16)]
    arrays = [np.random.default_rng(0).integers(0, 100, shape) for shape, _ in kinds]
    tensors = [
        ttnn.from_buffer(array.ravel().tolist(), shape, dtype, chip, layout)
        for array, (shape, dtype) in zip(arrays, kinds, strict=True)
    ]
    with start() as runtime:
        for tensor, array in zip(tensors, arrays, strict=True):
            assert np.array_equal(runtime.read(tensor), array)
            runtime.write(tensor, array + 1)
        with pytest.raises(ValueError, match="shape"):
            runtime.write(tensors[0], arrays[1])

    assert [tensor.cpu().to_list() for tensor in tensors] == [(array + 1).tolist() for array in arrays]


def test_depth_limits_the_jobs_under_way(start):
    with start(depth=2) as runtime:
        jobs = [runtime.submit("echo", n) for n in range(3)]
        assert jobs[0].cores == range(runtime.cores)  # the third had to wait for its end


def test_closing_raises_a_failure_that_nobody_waited_for(start):
    runtime = start()
    runtime.submit("mistake", 0, 0, cores=1)
    with pytest.raises(ValueError, match="already has a runtime"):
        start()

    with pytest.raises(ResidentError, match=r"fail\(42\)"):
        runtime.close()
    runtime.close()
    with pytest.raises(ValueError, match="closed"):
        runtime.submit("echo", 1)


def test_routing_needs_room(start):
    with start(max_live=0) as runtime, pytest.raises(ResidentError, match="128 bytes, which needs"):
        runtime.submit("all_to_all", 1, cores=1).wait()


def test_a_stopped_dispatcher_is_an_error_and_needs_no_reset(start):
    with (
        pytest.raises(ResidentError, match="dispatcher or the kernels have stopped"),
        start(dispatcher="x280") as runtime,
    ):
        runtime._dispatcher.cluster.stop()
        runtime.submit("echo", 1).wait()

    with start() as runtime:
        assert runtime.submit("echo", 2).wait() == 2


def test_clusters_that_the_runtime_leaves_alone_can_be_opened(start, chip):
    with start(thread_memory=0) as runtime, Cluster(chip, 1):
        assert (runtime.clusters, runtime.submit("echo", 2).wait()) == ([], 2)
        with pytest.raises(ValueError, match="thread_memory"):
            runtime.region(1, 16)


def test_a_region_ends_with_its_runtime(start):
    with start(dispatcher="x280") as runtime:
        region = runtime.region(1, 16)
    with start() as runtime, pytest.raises(ValueError, match="another runtime's"):
        runtime.submit("echo", region)


def test_a_wait_may_time_out_and_a_profile_is_refused(start, hold):
    with start() as runtime:
        job, release = hold(runtime, range(1))
        with pytest.raises(TimeoutError):
            job.wait(timeout=0)
        release()
        with pytest.raises(RuntimeError, match="before the resident runtime"), ttcpu.profile():
            pass


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"dispatcher": "arc"}, "'x280' or 'tensix'"),
        ({"depth": 65}, "from 1 to 64"),
        ({"wait_seconds": 0}, "more than 0"),
        ({"message_bytes": 257}, "from 1 to 256"),
        ({"thread_memory": 100}, "thread_memory"),
        ({"opt_levels": {"compute": "O9"}}, "not 'compute' to 'O9'"),
        ({"buffers": {0: (100, 1)}}, "no multiple of 64"),
        ({"buffers": {32: (64, 1)}}, "from 0 to 31"),
        ({"buffers": {0: 64}}, "and a number of pages"),
    ],
)
def test_wrong_options_are_refused_and_leave_the_device_free(start, options, words):
    with pytest.raises(ValueError, match=words):
        start(**options)

    with start() as runtime:
        assert runtime.submit("echo", 2).wait() == 2
