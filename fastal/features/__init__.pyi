from .embed import embed_images as embed_images
from .embed import embed_texts as embed_texts
from .encoder import Encoder as Encoder
from .frames import encode as encode
from .pictures import unreadable_images as unreadable_images
