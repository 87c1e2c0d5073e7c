"""Fits a Gaussian process, and draws it as gaussian-process.svg beside this script."""

from pathlib import Path

import ladle
import matplotlib
import numpy as np
from matplotlib.figure import Figure

random, noise = np.random.default_rng(1), 0.04
x = np.concatenate([random.uniform(0, 4, 40), random.uniform(6, 10, 40)])
y = np.sin(x) + random.normal(0, np.sqrt(noise), len(x))
targets = np.linspace(-1, 11, 200)

prior = {"kernel": "matern52", "points": x, "length": 1.5}
cross = {**prior, "to": targets}
weights = ladle.solve(prior, y, shift=noise)["x"]
mean = ladle.multiply({**cross, "transpose": True}, weights)["c"]
explained = ladle.solve(prior, cross, shift=noise, want=["quadratic_form"], omit=["x"])
band = 2 * np.sqrt(1 - explained["quadratic_form"])

matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "ladle", "font.size": 9})
figure = Figure(figsize=(8, 2.8), layout="constrained")
axes = figure.subplots()
axes.fill_between(targets, mean - band, mean + band, color="#cfe5dc", label="± 2 σ")
axes.plot(targets, mean, color="#2a7f62", label="mean")
axes.plot(x, y, ".", color="black", markersize=3, label="observations")
axes.margins(x=0)
axes.legend(loc="lower left", ncols=3, frameon=False)
figure.savefig(Path(__file__).with_name("gaussian-process.svg"), metadata={"Date": None})
