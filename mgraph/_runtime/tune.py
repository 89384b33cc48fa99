import os


def E(k, d):
    return (
        type(d)(float(os.environ[k]))
        if k in os.environ and not isinstance(d, int)
        else float(os.environ.get(k, d))
    )
