# Installs podmend through k3s's Helm controller. docs/guide/install.md says where the packaged chart and this file go.
apiVersion: helm.cattle.io/v1
kind: HelmChart
metadata:
  name: podmend
  namespace: kube-system
spec:
  chart: https://%{KUBERNETES_API}%/static/charts/podmend-0.1.0.tgz
  targetNamespace: podmend-system
  createNamespace: true
  valuesContent: |
    image:
      repository: registry.invalid/podmend  # your own image
    defaultPolicy:
      spec:
        mode: DryRun  # Helm owns this field: change it here, and not with kubectl
    # The same as in /etc/rancher/k3s/registries.yaml, if the nodes have one.
    registries: {}
