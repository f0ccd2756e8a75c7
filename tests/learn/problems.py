"""Small data sets, and the convex problems stated in cvxpy as the papers print them.

Nothing here is shared with mammo.learn: the losses are slack variables and the variance is the
printed difference of moments.
"""

import cvxpy as cp
import numpy as np
from sklearn.metrics.pairwise import rbf_kernel


def blobs(n_labelled=20, n_unlabelled=30, n_features=3, gap=1.5, share=0.3, seed=0):
    """Two overlapping Gaussian classes, in random order: X, y with -1s, and the true labels."""
    rng = np.random.default_rng(seed)
    truth = np.concatenate([np.arange(n) < share * n for n in (n_labelled, n_unlabelled)])
    X = rng.normal(size=(len(truth), n_features)) + gap * truth[:, None]
    y = np.where(np.arange(len(truth)) < n_labelled, truth, -1)
    order = rng.permutation(len(y))
    return X[order], y[order], truth[order].astype(int)


def assert_same_scores(ours, theirs, tolerance=1e-4):
    assert np.abs(ours - theirs).max() <= tolerance * np.abs(theirs).max()


class Statement:
    """f = Φw on the rows of X, then of X_new, with Φ a square root of their joint kernel."""

    def __init__(self, X, y, X_new, gamma, intercept=True):
        both = np.vstack([X, X_new])
        kernel = both @ both.T if gamma is None else rbf_kernel(both, gamma=gamma)
        values, vectors = np.linalg.eigh(kernel + intercept)
        self.root = (vectors * np.sqrt(np.abs(values)))[:, values > 1e-13]
        self.w = cp.Variable(self.root.shape[1])
        self.f = self.root[: len(X)] @ self.w
        self.known, self.unknown = np.flatnonzero(y >= 0), np.flatnonzero(y < 0)
        self.y = y
        self.constraints = []

    def slack(self, at_least):
        slack = cp.Variable(at_least.shape, nonneg=True)
        self.constraints.append(slack >= at_least)
        return slack

    def hinge(self, target=1, weight=1):
        positive = self.y[self.known] == 1
        margins = cp.multiply(2 * positive - 1, self.f[self.known])
        slack = self.slack(np.where(positive, target, 1) - margins)
        return np.where(positive, weight, 1) @ slack

    def solve(self, loss):
        problem = cp.Problem(cp.Minimize(cp.sum_squares(self.w) / 2 + loss), self.constraints)
        problem.solve(cp.CLARABEL, tol_gap_abs=1e-11, tol_gap_rel=1e-11, tol_feas=1e-10)
        assert problem.status == cp.OPTIMAL
        return self.root @ self.w.value

    def label_means(self, labels, C1, C2, target=1, weight=1):
        """Eq. 15 at fixed labels."""
        rho = cp.Variable()
        f, positive = self.f[self.unknown], labels[self.unknown] == 1
        self.constraints += [
            cp.mean(f[positive]) >= target * weight * rho,
            cp.mean(f[~positive]) <= -rho,
        ]
        return self.solve(C1 * self.hinge(target, weight) - C2 * rho)

    def cisldm(self, labels, c, C1, C2=0, lambda1=0, lambda2=0):
        """Eq. 26."""
        n, signs = len(labels), 2 * labels - 1
        margins = cp.multiply(np.where(labels == 1, c, 1) * signs, self.f)
        # 2/n² (n Σg² - (Σg)²) is 2/n |Pg|², with P the centring projection.
        variance = 2 / n * cp.sum_squares((np.eye(n) - 1 / n) @ margins)
        loss = C1 * self.hinge(target=c) + lambda1 * variance - lambda2 * cp.mean(margins)
        if len(self.unknown):
            f = self.f[self.unknown]
            overshoot = cp.sum(self.slack(f - c) + self.slack(-f - 1))
            loss += C2 * (overshoot - signs[self.unknown] @ f)
        return self.solve(loss)

    def cs4vm(self, labels, c, C1, C2):
        """Eq. 3, with the unlabelled losses rewritten through the label means."""
        f, positive = self.f[self.unknown], labels[self.unknown] == 1
        overshoot = cp.sum(self.slack(c * (f - 1)) + self.slack(-f - 1))
        means = c * cp.sum(f[positive]) - cp.sum(f[~positive])
        return self.solve(C1 * self.hinge(weight=c) + C2 * (overshoot - means))
