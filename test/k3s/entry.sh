#!/bin/sh
# Stands in for the entry script of k3s's Helm Jobs. Its arguments are `delete`, or `install` and flags for Helm.
# It traces itself as the real one does, so that Helm's error has to be found among lines that start with `+`.
set -ex
trap "" INT TERM
action=$1
shift

progress() { echo "$1" >>/dev/termination-log; }

uninstall() {
  # The pod and its log may be gone before a test looks, so the stand-in is told.
  [ -z "$UNINSTALL_TRACE_URL" ] || wget -q -O /dev/null "$UNINSTALL_TRACE_URL"
  helm uninstall "$NAME" --namespace "$TARGET_NAMESPACE"
}

install() {
  progress "Installing helm chart"
  helm install "$@" "$NAME" "$CHART" $flags
}

upgrade() { helm upgrade "$@" "$NAME" "$CHART" $flags; }

CHART=$(echo "$CHART" | sed "s/%{KUBERNETES_API}%/$KUBERNETES_SERVICE_HOST:$KUBERNETES_SERVICE_PORT/")
if [ -s "/chart/$NAME.tgz.base64" ]; then
  CHART=/tmp/$NAME.tgz
  base64 -d "/chart/$NAME.tgz.base64" >"$CHART"
elif [ "$action" = install ] && [ -n "$REPO" ]; then
  helm repo add "$NAME" "$REPO"
fi

flags=${CONFIG_HASH:+--labels helmcharts.helm.cattle.io/configHash=$CONFIG_HASH}
for file in /config/*.yaml; do
  [ ! -f "$file" ] || flags="$flags --values $file"
done

# Helm 4 has no `--all`.
releases=$(helm list --deployed --failed --pending --superseded --uninstalling --filter "^$NAME\$" \
  --namespace "$TARGET_NAMESPACE" --output json)
status=$(echo "$releases" | sed -n 's/.*"status":"\([a-z-]*\)".*/\1/p')
revision=$(echo "$releases" | sed -n 's/.*"revision":"\([0-9]*\)".*/\1/p')

# The restart after a run that stored a failed revision ends here, so its Job completes although Helm has failed.
if [ -n "$revision" ] && [ "${EXPECTED_RELEASE_REVISION:-$revision}" != "$revision" ]; then
  progress "Current release revision $revision does not match expected revision $EXPECTED_RELEASE_REVISION"
  exit
fi

if [ "$action" = delete ]; then
  if [ -z "$status" ]; then
    progress "No helm chart installed; nothing to delete"
  else
    progress "Uninstalling helm chart"
    uninstall || true
  fi
  exit
fi

case $status in
"")
  install "$@"
  exit
  ;;
deployed)
  progress "Upgrading helm chart"
  upgrade "$@"
  exit
  ;;
failed) ;;
*)
  # The real script rewrites the record with a Helm plugin. This one only goes on as if it had.
  progress "Resetting helm release status from '$status' to 'failed'"
  if [ "$status" = pending-upgrade ] || [ "$status" = superseded ]; then
    progress "Retrying upgrade of helm chart"
    upgrade "$@"
    exit
  fi
  ;;
esac

case ${FAILURE_POLICY:-reinstall} in
reinstall)
  progress "Uninstalling failed helm chart"
  uninstall
  install "$@"
  ;;
retry)
  progress "Upgrading $NAME from failed state"
  upgrade "$@" || true
  ;;
*)
  progress "Release status is 'failed' and failure policy is '$FAILURE_POLICY'; waiting for operator intervention"
  exit 1
  ;;
esac
