"""`tf.saved_model`: a folder with tagged meta graphs, their signatures, a checkpoint and assets."""

from graphjit.library.saved_model import (
    builder,
    constants,
    loader,
    main_op,
    signature_constants,
    signature_def_utils,
    tag_constants,
    utils,
)
from graphjit.library.saved_model.builder import SavedModelBuilder as Builder
from graphjit.library.saved_model.builder import simple_save
from graphjit.library.saved_model.constants import *
from graphjit.library.saved_model.loader import load, maybe_saved_model_directory
from graphjit.library.saved_model.main_op import main_op_with_restore
from graphjit.library.saved_model.signature_constants import *
from graphjit.library.saved_model.signature_def_utils import (
    build_signature_def,
    classification_signature_def,
    is_valid_signature,
    predict_signature_def,
    regression_signature_def,
)
from graphjit.library.saved_model.tag_constants import *
from graphjit.library.saved_model.utils import build_tensor_info, get_tensor_from_tensor_info

contains_saved_model = maybe_saved_model_directory
