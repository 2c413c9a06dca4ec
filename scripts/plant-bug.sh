# shellcheck shell=bash
# plant_bug FOLDER FILE RIGHT WRONG: makes FOLDER a copy of rtl_stubs/, with WRONG in the one place of RIGHT.
plant_bug() {
  local source after_first
  source=$(<"rtl_stubs/$2")
  after_first=${source#*"$3"}
  if [[ $after_first == "$source" || $after_first == *"$3"* ]]; then
    echo "rtl_stubs/$2 does not hold exactly one '$3'" >&2
    exit 2
  fi
  rm -rf "$1"
  cp -r rtl_stubs "$1"
  printf '%s\n' "${source/"$3"/"$4"}" >"$1/$2"
}
