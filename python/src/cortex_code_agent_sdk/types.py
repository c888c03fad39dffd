"""`assent_sdk.types`, under its other name."""

from assent_sdk.types import *
