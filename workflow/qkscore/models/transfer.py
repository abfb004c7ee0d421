"""Moving arrays to and from a device. On CUDA neither waits for the work that is queued there."""

import numpy as np
import torch
from torch import Tensor


def upload(array: np.ndarray, device: torch.device) -> Tensor:
    tensor = torch.from_numpy(array)
    if device.type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


class Download:
    """A copy to the host, which is made once the device has computed the tensor."""

    def __init__(self, tensor: Tensor) -> None:
        self._copy = tensor.to("cpu", non_blocking=tensor.is_cuda)
        self._done = (
            torch.cuda.current_stream(tensor.device).record_event() if tensor.is_cuda else None
        )

    def wait(self) -> np.ndarray:
        if self._done:
            self._done.synchronize()
        return self._copy.numpy()
