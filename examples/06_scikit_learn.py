"""Tune a model with scikit-learn's tools, then take it into a control loop. Needs the `sklearn` extra.

Usage: python examples/06_scikit_learn.py
"""

import numpy as np
import sklearn.mixture
from sklearn.model_selection import GridSearchCV

from fastrwr.sklearn import GaussianMixture, GaussianMixtureRegressor, from_sklearn

# A simulated joint whose friction torque depends on its velocity.
random = np.random.default_rng(0)
velocity = random.uniform(-2, 2, (2000, 1))
torque = 0.8 * np.tanh(8 * velocity[:, 0]) + 0.3 * velocity[:, 0] + random.normal(0, 0.05, 2000)

search = GridSearchCV(GaussianMixtureRegressor(random_state=0), {"n_components": [1, 2, 3, 5, 8]})
search.fit(velocity, torque)
print(f"Cross-validation chose {search.best_params_['n_components']} components: R² {search.best_score_:.3f}")

friction = search.best_estimator_.regressor_
print(f"Friction at 0.5 rad/s, from the one-sample call: {friction.mean([0.5])[0]:.2f} N m")

# A log that comes in batches, with samples near standstill trusted less.
log = np.column_stack([velocity, torque])
stream = GaussianMixture(3, random_state=0)
for batch in np.split(log, 10):
    stream.partial_fit(batch, sample_weight=np.minimum(1, 5 * np.abs(batch[:, 0])))
print(f"Mean log-density after ten weighted batches: {stream.score(log):.2f}")

theirs = sklearn.mixture.GaussianMixture(3, covariance_type="tied", random_state=0).fit(log)
difference = np.abs(from_sklearn(theirs).log_density(log) - theirs.score_samples(log)).max()
print(f"A model imported from scikit-learn differs in log-density by at most {difference:.0e}")
