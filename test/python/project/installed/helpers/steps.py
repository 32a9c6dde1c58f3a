import iron


@iron.func
def step(x):
    return x * 2
