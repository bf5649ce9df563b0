"""CPU time of `MiceImputer` beside `mice`."""

import time
import timeit

import numpy as np
import pandas as pd

import mimext as mx

rng = np.random.default_rng(0)
values = rng.normal(size=(20_000, 1)) + rng.normal(size=(20_000, 10))
table = pd.DataFrame(values).mask(rng.random(values.shape) < 0.2)
train, new = table[:10_000], table[10_000:]
fitted = mx.MiceImputer(random_state=1).fit(train)
one_row = new[new.isna().sum(axis=1) == 2][:1]

for label, work in {
    "`mice(m=1).complete(1)`": lambda: mx.mice(train, m=1, seed=1).complete(1),
    "`fit_transform`": lambda: mx.MiceImputer(random_state=1).fit_transform(train),
    "`fit`, then `transform` of as many new rows": lambda: (
        mx.MiceImputer(random_state=1).fit(train).transform(new)
    ),
    "A later `transform` of as many rows": lambda: fitted.transform(new),
    "A later `transform` of one row with two gaps": lambda: fitted.transform(one_row),
}.items():
    seconds = min(timeit.repeat(work, timer=time.process_time, number=1, repeat=7))
    print(f"| {label} | {1000 * seconds:.0f} |")
