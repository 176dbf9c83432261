"""One function for each TFLite operator, building primitives. Importing a module here registers its operators."""

import importlib
import pkgutil

for _module in pkgutil.walk_packages(__path__, f"{__name__}."):
    importlib.import_module(_module.name)
