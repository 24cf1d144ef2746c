# shellcheck shell=bash
# shellcheck disable=SC2034 # the variables are for the scripts that source this
# Shared by the scripts beside it. Messages go to stderr, which keeps stdout for results.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/berth

k8s_mirror=${BERTH_K8S_MIRROR:-https://dl.k8s.io/release}

# One version for everyone, because each formats a little differently.
ruff_version=0.16.9
ruff_prefix=$cache/ruff-$ruff_version
biome_version=2.4.10
biome_prefix=$cache/biome-$biome_version

say() { echo "${0##*/}: $*" >&2; }

die() {
	say "$@"
	exit 1
}

have() { command -v "$1" >/dev/null; }

# Makes this process the cache's only writer until it exits, and gives it a directory, $scratch.
# Files are made ready there and then moved, so an interrupted run leaves nothing half done.
lock_cache() {
	[[ ! ${scratch:-} ]] || return 0
	mkdir -p "$cache"
	exec 9>"$cache/lock"
	flock 9
	scratch=$(mktemp -d "$cache/scratch.XXXXXX")
	trap 'rm -rf "$scratch"' EXIT
}

# conda_install PREFIX PACKAGE...: fails, leaving no PREFIX, if conda-forge cannot provide them.
conda_install() {
	local prefix=$1 conda
	shift
	conda=$(type -P micromamba mamba conda | head -n 1) || true
	[[ $conda ]] || return 1
	say "installing $* from conda-forge into $prefix"
	rm -rf "$prefix"
	"$conda" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2 &&
		return
	rm -rf "$prefix"
	say "conda-forge could not provide $*"
	return 1
}

# download URL SUMS_URL: leaves the file in $scratch under its own name. SUMS_URL holds either the
# SHA-256 alone or lines in the format of sha256sum.
download() {
	local url=$1 name=${1##*/} expected actual
	local fetch=(curl --fail --silent --show-error --location --retry 3 --connect-timeout 20)
	say "downloading $url"
	"${fetch[@]}" --output "$scratch/$name" "$url" || die "cannot download $url"
	expected=$("${fetch[@]}" "$2" | awk -v name="$name" 'NF == 1 || $2 == name || $2 == "*" name { print $1 }') ||
		die "cannot download $2"
	read -r actual _ < <(sha256sum "$scratch/$name")
	[[ $actual == "$expected" ]] || die "$name has the SHA-256 $actual, but $2 says ${expected:-nothing of it}"
}

keep() { # PROGRAM PREFIX
	chmod +x "$1"
	mkdir -p "$2/bin"
	mv "$1" "$2/bin/"
}

architecture() {
	case $(uname -m) in
	x86_64) echo amd64 ;;
	aarch64) echo arm64 ;;
	*) uname -m ;;
	esac
}

version_of() { # PROGRAM: prints X.Y.Z, or nothing
	local ask=(--version)
	[[ $1 != */kubectl ]] || ask=(version --client)
	[[ $1 != */helm ]] || ask=(version --short)
	"$1" "${ask[@]}" 2>/dev/null | grep -oE '[0-9]+\.[0-9]+\.[0-9]+' | head -n 1 || true
}

installed() { # NAME VERSION_PATTERN: prints the first such program on PATH
	local program
	while read -r program; do
		if [[ $(version_of "$program") =~ $2 ]]; then
			realpath --no-symlinks "$program"
			return
		fi
	done < <(type -aP "$1")
	return 1
}

# print_links PROGRAM...: prints a directory of links to them. There is one for each choice of
# programs, so that runs with different ones do not collide.
print_links() {
	local links
	links=$cache/tools/$(echo "$*" | sha256sum | head -c 12)
	if [[ ! -d $links ]]; then
		mkdir -p "$cache/tools" "$scratch/links"
		ln -s "$@" "$scratch/links/"
		mv "$scratch/links" "$links"
	fi
	echo "$links"
}
