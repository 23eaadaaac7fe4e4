from .compiled.threads import set_threads as set_threads
from .errors import InputError as InputError
from .fitting.model import Model as Model
from .fitting.model import load_model as load_model
from .fitting.segment import fit as fit
from .fitting.segment import segment as segment
from .fitting.segmentation import Segmentation as Segmentation
from .io.read import read_image as read_image
from .measure.entropy import spatial_entropy as spatial_entropy
from .settings import Settings as Settings
from .solvers.annealing import anneal as anneal
from .viewer.teacher import Teacher as Teacher

__version__: str
