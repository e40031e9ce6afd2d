"""Draws the atoms that melt.cpp has saved to melt.h5, coloured by their speed."""

import h5py
import matplotlib.pyplot as plt
import numpy as np

with h5py.File("melt.h5") as file:
    atoms = file["atoms"]
    x = atoms["x"][:]
    speed = np.linalg.norm(atoms["v"], axis=1)
    plt.title(f"step {atoms.attrs['step']}")
plt.scatter(x[:, 0], x[:, 1], c=speed, s=4)
plt.savefig("melt.png")
