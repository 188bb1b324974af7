"""Whether models take their fields' descriptions from the docstrings in their source.

Reading those is a fifth of the time of `gpustack plan`, which never shows one. The command turns
it off before it imports a model.
"""

wanted = True
