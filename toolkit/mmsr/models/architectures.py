"""Architectures by name. A new one is a file in `thermal/` or `spectral/`, and a line here."""

from collections.abc import Callable

from torch import nn

from mmsr.models.bicubic import Bicubic
from mmsr.models.spectral.fcnn3d import Fcnn3d
from mmsr.models.spectral.gdrrn import Gdrrn
from mmsr.models.spectral.hsisr import Hsisr
from mmsr.models.spectral.mcnet import McNet
from mmsr.models.spectral.mmsr_spectral import MmsrSpectral
from mmsr.models.spectral.sspsr import Sspsr
from mmsr.models.thermal.cgsr import Cgsr
from mmsr.models.thermal.drln import Drln
from mmsr.models.thermal.flmfrn import FlMfrn
from mmsr.models.thermal.guided_filter import GuidedFilter
from mmsr.models.thermal.mmsr_thermal import MmsrThermal
from mmsr.models.thermal.mmsr_thermal_2 import MmsrThermal2
from mmsr.models.thermal.rcan import Rcan
from mmsr.models.thermal.san import San
from mmsr.models.thermal.swinfusr import SwinFuSr

ARCHITECTURES: dict[str, Callable[..., nn.Module]] = {
    "3dfcnn": Fcnn3d,
    "bicubic": Bicubic,
    "cgsr": Cgsr,
    "drln": Drln,
    "fl-mfrn": FlMfrn,
    "gdrrn": Gdrrn,
    "guided-filter": GuidedFilter,
    "hsisr": Hsisr,
    "mcnet": McNet,
    "mmsr-spectral": MmsrSpectral,
    "mmsr-thermal": MmsrThermal,
    "mmsr-thermal-2": MmsrThermal2,
    "rcan": Rcan,
    "san": San,
    "sspsr": Sspsr,
    "swinfusr": SwinFuSr,
}
