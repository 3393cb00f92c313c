"""The layers that ISVI's two networks share."""

from torch import Tensor, nn

SLOPE = 0.2


def conv(before: int, after: int, side: int = 3, stride: int = 1, dilation: int = 1) -> nn.Conv2d:
    layer = nn.Conv2d(before, after, side, stride, dilation * (side // 2), dilation)
    nn.init.kaiming_normal_(layer.weight, SLOPE)
    return layer


def active(before: int, after: int, side: int = 3, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    return nn.Sequential(conv(before, after, side, stride, dilation), nn.LeakyReLU(SLOPE, inplace=True))


def enlarging(before: int, after: int) -> nn.Sequential:
    return nn.Sequential(nn.Upsample(scale_factor=2), active(before, after))


def silent(before: int, after: int, side: int = 3) -> nn.Conv2d:
    """It starts by giving zero, so that an untrained network changes nothing."""
    layer = conv(before, after, side)
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


class Residual(nn.Sequential):
    def __init__(self, width: int) -> None:
        super().__init__(active(width, width), silent(width, width))

    def forward(self, features: Tensor) -> Tensor:
        return features + super().forward(features)


class Encoder(nn.Module):
    """From (B, 3, H, W) to features at half size, of twice the width, and at quarter size, of four times."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.to_half = nn.Sequential(
            active(3, width, 5), active(width, 2 * width, stride=2), active(2 * width, 2 * width)
        )
        self.to_quarter = active(2 * width, 4 * width, stride=2)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        half = self.to_half(image)
        return half, self.to_quarter(half)
