"""Exchanges CUDA tensors with PyTorch and CuPy where they are installed, and works inside a graph of PyTorch's."""

import importlib
from ctypes import byref, c_size_t, c_uint64, c_void_p
from typing import Any

from binding import Tensor, check, library

ASYNC = 1
FIRST_GPU = c_uint64(2)  # an aether_device, which is passed as one word


def exchange(peer: Any, source: Any) -> None:
    back = peer.from_dlpack(Tensor(source))
    assert Tensor(back).view.data == Tensor(source).view.data and bool((back == source).all())
    planes = peer.zeros_like(source).reshape(source.T.shape)
    Tensor(planes).copy_from(Tensor(source.T))
    assert bool((planes == source.T).all())
    print(f"{peer.__name__}: the exchange is right")


def copy_and_free_in_a_graph(torch: Any) -> None:
    points, planes = torch.rand(1000, 3, device="cuda"), torch.zeros(3, 1000, device="cuda")
    src, dst, chunk = Tensor(points.T), Tensor(planes), c_void_p()
    check(library.aether_cuda_warm_up(0))
    check(library.aether_chunk_allocate(FIRST_GPU, c_size_t(1 << 20), c_size_t(256), None, 0, byref(chunk)))
    library.aether_memory_set_frees_deferred(True)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        stream = c_void_p(torch.cuda.current_stream().cuda_stream)
        check(library.aether_view_copy(byref(dst.view), byref(src.view), stream, ASYNC))
        library.aether_chunk_free(chunk)
    graph.replay()
    assert torch.equal(planes, points.T)
    print("torch.cuda.graph: a copy and a deferred free are right")


for module in ("torch", "cupy"):
    try:
        peer = importlib.import_module(module)
    except ImportError:
        print(f"skipped: there is no {module}")
        continue
    if module == "cupy":
        exchange(peer, peer.random.rand(1000, 3, dtype="float32"))
    elif peer.cuda.is_available():
        exchange(peer, peer.rand(1000, 3, device="cuda"))
        copy_and_free_in_a_graph(peer)
    else:
        print("skipped: this PyTorch has no CUDA")
