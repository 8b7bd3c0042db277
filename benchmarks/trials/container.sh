#!/usr/bin/env bash
# Builds the image without a Docker engine, then runs the demo and the health check in it, as its
# own user on a read-only root. Needs root, debootstrap and buildah.
set -euo pipefail
cd "$(dirname "$0")/../.."
work=$(mktemp -d)
trap 'rm -rf --one-file-system "$work"' EXIT
buildah() { command buildah --storage-driver vfs --root "$work/store" --runroot "$work/run" "$@"; }

debootstrap --variant=minbase bookworm "$work/base" >/dev/null
empty=$(buildah from scratch)
buildah copy --quiet "$empty" "$work/base" /
buildah commit --quiet "$empty" base
# Docker's format keeps the health check.
buildah build --format docker --isolation chroot --pull-never --build-arg BASE=localhost/base \
  --volume /etc/ssl/certs/ca-certificates.crt:/usr/local/share/ca-certificates/host.crt:ro \
  --tag postcard .

setting() { buildah inspect --type image --format "$1" postcard; }
root=$(buildah mount "$(buildah from --pull-never postcard)")
export root user=$(setting '{{.Docker.Config.User}}')
export variables=$(setting '{{range .Docker.Config.Env}}{{.}} {{end}}')
export check=$(setting '{{range slice .Docker.Config.Healthcheck.Test 1}}{{.}} {{end}}')
export start=$(setting '{{index .Docker.Config.Entrypoint 0}} {{range .Docker.Config.Cmd}}{{.}} {{end}}')

unshare --mount --pid --fork bash -euc '
  mount --bind "$root" "$root" && mount -o remount,bind,ro "$root"
  mount -t tmpfs tmp "$root/tmp" && mount -t tmpfs -o "uid=$user" state "$root/var/lib/postcard"
  mount -t proc proc "$root/proc" && mount --rbind /dev "$root/dev"
  inside() { chroot --userspec "$user:$user" "$root" env -i -C /var/lib/postcard $variables "$@"; }
  inside postcard demo --out demo
  if inside $check; then echo "the health check passed with no daemon"; exit 1; fi
  inside mkdir incoming
  inside $start &
  for _ in $(seq 60); do inside $check && exit; sleep 1; done
  exit 1'
