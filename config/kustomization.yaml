# The same install as the chart's defaults. Apply default-policy.yaml after it: kubectl cannot create an object in
# the same call as its CRD.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: podmend-system
resources:
  - ../crds
  - operator
images:
  # No image is published: put your own here. docs/guide/install.md says how to build it.
  - name: podmend
    newName: registry.invalid/podmend
    newTag: 0.1.0
