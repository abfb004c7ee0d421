"""What follows the output layer's product, as a module that a long job can compile."""

from torch import Tensor, nn


class Output(nn.Module):
    def __init__(self, softcap: float | None) -> None:
        super().__init__()
        self.softcap = softcap

    def logits(self, products: Tensor) -> Tensor:
        logits = products.float()
        return (logits / self.softcap).tanh_().mul_(self.softcap) if self.softcap else logits

    def forward(self, products: Tensor, places: Tensor) -> Tensor:
        """Of 1 × positions × vocabulary, the log-probabilities at 2 × pairs (position, token)."""
        return self.logits(products[0]).log_softmax(-1)[places[0], places[1]]
