"""Teach the firmware's two models and export them. Usage: python export_models.py FOLDER"""

import sys
from pathlib import Path

import numpy as np

from fastrwr import ActionSelector, DonutPolicy, export_c, fit_mixture
from fastrwr.tasks.shoe import ShoeTask

folder = Path(sys.argv[1])

task = ShoeTask()
shoe = ActionSelector.from_examples(task.examples, task.actions, names=task.names)
export_c(shoe, folder, name="shoe")
shoe.save(folder / "shoe.json")  # load_dump needs the model that was exported.

# Two swings of one joint from 0 to 1 rad that failed: one too slow, one too fast.
generator = np.random.default_rng(0)
angles = np.tile(np.linspace(0, 1, 200), 2)
speeds = np.repeat([1.0, 2.0], 200) * (0.5 + np.sin(np.pi * angles)) + generator.normal(0, 0.02, 400)
mixture = fit_mixture(np.column_stack([angles, speeds]), 4)
export_c(DonutPolicy(mixture, inputs=[0]), folder, name="swing")
