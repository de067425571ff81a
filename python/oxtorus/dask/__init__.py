"""The instances of a function, a circuit or a model, spread over a Dask cluster.

    with local_cluster() as cluster, Evaluator(cluster, server_key) as server:
        result = function.compile(server)(x, y)

It needs `pip install oxtorus[dask]`.
"""

from oxtorus._arguments import needing_extra

with needing_extra("dask"):
    from oxtorus.dask._evaluator import Evaluator
    from oxtorus.dask._local import local_cluster

__all__ = ["Evaluator", "local_cluster"]
