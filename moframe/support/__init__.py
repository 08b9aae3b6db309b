"""What every part uses and what knows nothing of optimization: checks, files, pages, kernels."""
