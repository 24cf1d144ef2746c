# Rendered from deploy/chart by `make manifest`; do not edit. See docs/install.md.
# The GPUFleet in it needs its definition first: kubectl apply -f deploy/chart/crds
