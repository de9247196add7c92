"""The figures that the JED paper reports (Moore, Buehrer and Headley, Sensors 22(13):4706)."""

# Tables 4 and 5: accuracy by training length, then samples a symbol, then symbols observed.
BY_SYMBOLS = {
    128: {
        2: {32: 0.604, 64: 0.651, 128: 0.695, 256: 0.729, 512: 0.725, 1024: 0.731},
        4: {16: 0.508, 32: 0.572, 64: 0.628, 128: 0.662, 256: 0.680, 512: 0.708},
        8: {8: 0.421, 16: 0.487, 32: 0.532, 64: 0.574, 128: 0.581, 256: 0.576},
    },
    1024: {
        2: {32: 0.590, 64: 0.625, 128: 0.688, 256: 0.745, 512: 0.774, 1024: 0.830},
        4: {16: 0.485, 32: 0.531, 64: 0.600, 128: 0.653, 256: 0.703, 512: 0.755},
        8: {8: 0.393, 16: 0.436, 32: 0.496, 64: 0.561, 128: 0.618, 256: 0.662},
    },
}

# Table 3: F1 of a biased network by training and test length, for BPSK to 64QAM.
F1 = {
    (128, 128): (0.914, 0.509, 0.542, 0.326, 0.454),
    (128, 1024): (0.967, 0.676, 0.671, 0.300, 0.601),
    (1024, 128): (0.899, 0.415, 0.334, 0.345, 0.394),
    (1024, 1024): (0.995, 0.602, 0.146, 0.500, 0.575),
}

# Section 6.1: the best accuracy under delta-threshold and its mean samples, by training length.
BEST_STOP = {128: (0.73, 1073), 1024: (0.75, 1522)}
# And what that gains on a fixed length, after short and after long training.
STOP_GAINS = {"short": 0.07, "long": 0.04}


def by_length(trained: int) -> dict[int, float]:
    """Tables 4 and 5 averaged over the three rates, by samples observed."""
    table = BY_SYMBOLS[trained]
    return {
        length: sum(column[length // rate] for rate, column in table.items()) / len(table)
        for length in (64, 128, 256, 512, 1024, 2048)
    }
