"""The code path of a GPU, run on the CPU."""

import numpy as np

from cardzoo.envs.kernels.cpu import Device
from cardzoo.training.gpu import Acceleration


class RecordingDevice(Device):
    """The CPU, with arrays of its own. It notes each kernel that it launches."""

    def __init__(self):
        self.launches = []

    def launch(self, function, rows, *arguments):
        self.launches.append((function, arguments))
        super().launch(function, rows, *arguments)

    def compile_for_a_gpu(self):
        """Gives each launch's machine code, by the kernel's name."""
        from cardzoo.envs.kernels.cuda import GpuArray, machine_code

        def described(each):
            return GpuArray(0, each.dtype, each.shape, each.strides) if isinstance(each, np.ndarray) else each

        distinct = {
            (function, *map(type, arguments)): (function, arguments) for function, arguments in self.launches
        }
        return [
            (function.__name__, machine_code(function, tuple(map(described, arguments)), (9, 0)))
            for function, arguments in distinct.values()
        ]


class Rehearsal(Acceleration):
    """Fixed shapes, and opponents that play where the games are."""

    needs_fixed_shapes = True

    def __init__(self):
        self.device = RecordingDevice()
