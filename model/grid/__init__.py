"""Power grids, from their files to three-phase circuits."""
