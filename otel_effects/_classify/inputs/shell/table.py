"""What each command does. To add one, put it in a row: the first row of a command that fits decides.

A row has a kind, a name and a command. `a|b` in a command is either word. A row that lists options fits if any of them
is given, and one with `*` if there is an operand. A subcommand that has no row is read by its verb, if the program has
a `verbs` row, and is otherwise opaque. The name is what a tool that did the same would be called.

    read    It only looks. Its output may be any text, so nothing in that is taken for a failure.
    quiet   It changes nothing, and does not fail in practice, so it is not what made a line fail.
    local   It changes only this machine: files, the working copy, packages or processes.
    remote  It changes something that others see.
    tests, build, lint, types, check
            It checks the code. `check` may be any of the others.
    tasks   It runs a task of the project's, which is known by its name: `npm run lint`.
    wraps   It runs the command that follows its own options.
    verbs   Its subcommand is a verb: `aws ec2 describe-instances`.
    opaque  It may do anything.

Programs whose argument is itself a script, a statement or a request are in `interpreters.py` and `requests.py`.
"""

from typing import Final

from otel_effects._classify.lexicon.words import word_set

# The names of rows that code elsewhere tests for.
FORMATS_CODE: Final = "format_code"
BUILDS: Final = "build_or_rebuild"
STASHES: Final = "stash"
COMMITS: Final = "commit"
# These only prepare or tidy the work, so they are not what a message reports.
INCIDENTAL: Final = word_set(f"{FORMATS_CODE} stage_or_add")
# On success these always print one of their signs, unless they are told not to.
NEVER_SILENT: Final = word_set(f"{COMMITS} push create_pr")

COMMANDS: Final = """
quiet   -                  echo|printf|true|:|pwd|sleep|whoami|uname|id|clear|exit|wait|popd|shift|break|continue
quiet   set_variable       export|unset|local|declare|readonly|read|shopt|alias|umask|ulimit
quiet   -                  set -e -u -x -o -a
quiet   -                  set +e|+u|+x|+o|+a
read    activate_venv      deactivate
local   set_clock          date -s --set
quiet   -                  date
local   write_file         base64 -o --output
read    -                  cd|pushd|ls|dir|cat|tac|head|tail|less|more|bat|nl|wc|grep|egrep|fgrep|zgrep|zcat|rg|ag|ack
read    -                  stat|file|du|df|free|uptime|ps|pgrep|top|lsof|which|whereis|type|printenv|test|[|[[|false
read    -                  diff|cmp|comm|cut|tr|paste|join|column|fold|rev|seq|expr|bc|jq|od|hexdump|strings|base64
read    -                  basename|dirname|realpath|readlink|md5|md5sum|shasum|sha1sum|sha256sum|sha512sum|cksum
read    -                  dig|nslookup|host|ping|traceroute|whois|netstat|ss|lsblk|lscpu|nproc|vmstat|iostat|man
read    -                  nm|objdump|readelf|ldd|otool|cloc|tokei|locate|eza|getent|groups|who|w|last|pdfinfo|ffprobe
read    -                  envsubst|cal|arch|sw_vers|lsb_release|pg_isready|findstr|pbpaste|nvidia-smi|identify
read    -                  Get-ChildItem|Select-Object|Select-String|Sort-Object|Measure-Object|Test-Path|Set-Location
read    -                  Format-Table|Format-List|Write-Host|Write-Output|Out-String|ConvertTo-Json|ConvertFrom-Json
local   write_file         sort|tree|iconv|xmllint|pg_dump|mysqldump -o --output --file --result-file
local   write_file         pg_dump -f
read    -                  sort|tree|iconv|xmllint|pg_dump|mysqldump|uniq
local   edit_file          sed|gsed|yq -i --in-place --inplace
read    -                  sed|gsed|yq
local   edit_file          awk|gawk|perl -i
read    -                  awk|gawk
local   delete_file        find -delete
opaque  -                  find -fprint -fprintf -fls
opaque  -                  fd|xxd -x -X --exec --exec-batch -r
read    -                  find|fd|xxd
local   delete_log         journalctl --vacuum-time --vacuum-size --vacuum-files --rotate
local   delete_log         dmesg -c -C --clear
read    -                  journalctl|dmesg
local   set_hostname       hostname *
read    -                  hostname
read    -                  crontab -l
local   update_schedule    crontab
local   delete_file        rm|rmdir|unlink|shred|trash|del|Remove-Item
local   move_or_rename     mv|rename|Move-Item|Rename-Item
local   copy_file          cp|install|dd|Copy-Item
local   create_file        mkdir|mktemp|touch|ln|mkfifo|ssh-keygen|New-Item
local   write_file         tee|sponge|Set-Content|Add-Content|Out-File *
read    -                  tee
local   edit_file          patch|apply_patch|truncate|dos2unix|split|ed
local   set_permission     chmod|chown|chgrp|setfacl
read    -                  tar -t --list
read    -                  tar t|tf|tvf|tzf|tzvf|ztf|ztvf|tjf
read    -                  unzip -l -t -p -v
read    -                  gzip|gunzip|xz|bzip2|zstd -c -l -t --stdout
local   write_archive      tar|zip|unzip|gzip|gunzip|xz|bzip2|zstd
local   convert_file       ffmpeg|convert|magick|pandoc|protoc
read    -                  rsync -n
remote  copy_or_upload     rsync|scp
remote  send_email         mail|mailx|sendmail|mutt|msmtp
remote  restore_database   pg_restore|mongorestore|mongoimport
remote  create_database    createdb
remote  delete_database    dropdb
read    -                  kill|pkill -0 -l
local   kill_or_stop       kill|pkill|killall|Stop-Process
local   update_user        useradd|usermod|userdel|adduser|groupadd|passwd|chpasswd
local   restart_host       reboot|shutdown
read    -                  systemctl|launchctl|supervisorctl|pm2 status|show|cat|is-active|is-enabled|is-failed|logs
local   reload_service     systemctl daemon-reload
verbs   -                  systemctl|launchctl|supervisorctl|pm2|service|ufw|ip|defaults
read    -                  nginx -t -T
local   reload_service     nginx -s

opaque  -                  eval|parallel
wraps   -                  sudo|doas|env|time|timeout|nohup|nice|exec|builtin|stdbuf|watch|xargs|rtk|cross-env|dotenv
read    -                  command -v -V
wraps   -                  command|npx|bunx|uvx|pnpx|xvfb-run
wraps   -                  uv|poetry|pipenv|pipx|pdm|hatch|conda|coverage run
wraps   -                  npm|pnpm|yarn|bundle|mise|asdf exec|dlx|x
wraps   -                  bun x

quiet   -                  git status
local   update_branch      git fetch -p --prune
local   write_file         git diff|log|show --output
read    -                  git log
read    -                  git diff|show|blame|grep|fetch|ls-files|ls-tree|ls-remote|rev-parse|rev-list|describe|help
read    -                  git shortlog|cat-file|merge-base|show-ref|for-each-ref|check-ignore|name-rev|diff-tree|fsck
read    -                  git range-diff|cherry|count-objects|version|whatchanged|show-branch|verify-commit|merge-tree
local   switch_branch      git symbolic-ref -d --delete **
read    -                  git diff-index|diff-files|check-attr|var|symbolic-ref
read    -                  git stash|worktree|notes|submodule|sparse-checkout|bisect list|show|status|log
local   update_reflog      git reflog expire|delete
read    -                  git reflog
read    -                  git branch -l --list --contains --merged --no-merged --points-at --show-current --format
local   delete_branch      git branch -d -D --delete
local   rename_branch      git branch -m -M --move
local   update_branch      git branch -u --set-upstream-to --unset-upstream
local   create_branch      git branch *
read    -                  git tag -l -n -v --list --contains --points-at --merged
local   delete_tag         git tag -d --delete
local   create_or_tag      git tag *
read    -                  git remote show|get-url
local   update_remote      git remote *
read    -                  git branch|tag|remote
read    -                  git config -l --list --get --get-all --get-regexp
read    -                  git config get|list
local   set_config         git config --unset --unset-all --remove-section --edit **
read    -                  git config
read    -                  git push|clean|add|rm|mv -n
local   edit_file          git apply --apply
read    -                  git apply --check --stat
local   stage_or_add       git add
local   commit_or_amend    git commit --amend
local   commit             git commit
remote  delete_or_push_branch git push -d --delete
remote  push               git push
local   abort              git merge|rebase|cherry-pick|am --abort
local   merge_and_commit   git merge
local   merge_or_rebase    git pull
local   rebase_or_squash   git rebase
local   apply_and_commit   git cherry-pick|am
local   revert_and_commit  git revert
local   create_branch      git checkout|switch -b -B -c -C --orphan
local   switch_or_restore  git checkout|switch
local   reset_or_restore   git reset|restore
local   delete_file        git rm|clean
local   move_or_rename     git mv
local   stash              git stash
local   edit_file          git apply
local   create_repository  git init|clone
local   update_repository  git worktree|submodule|gc|prune|update-ref|update-index|filter-repo|filter-branch|bisect

check   -                  gh pr|run checks|watch
read    -                  gh|glab pr|mr|issue|run|repo|auth|ci diff|status|token|trace
read    -                  gh search|status|browse
local   switch_branch      gh|glab pr|mr checkout
local   download_file      gh run|release download
local   create_repository  gh|glab repo clone
remote  create_pr          gh|glab pr|mr create
remote  merge_pr           gh|glab pr|mr merge
remote  comment_or_reply   gh|glab pr|mr|issue comment|note
remote  approve_or_comment gh|glab pr|mr review|approve
remote  mark_pr_ready      gh pr ready
remote  trigger_workflow   gh workflow run
remote  publish_or_create  gh|glab release create
verbs   -                  gh|glab

read    -                  kubectl|oc get|describe|logs|top|explain|diff|version|cluster-info|api-resources|events|wait
read    -                  kubectl|oc port-forward|kustomize|api-versions
read    -                  kubectl|oc rollout|config|auth status|history|view|current-context|get-contexts|can-i|whoami
local   switch_context     kubectl|oc config
remote  restart            kubectl|oc rollout restart
remote  rollback_or_revert kubectl|oc rollout undo
remote  apply_or_deploy    kubectl|oc apply|create|replace|run|expose|set
remote  update             kubectl|oc patch|edit|label|annotate|taint|rollout|autoscale|cp
verbs   -                  kubectl|oc
read    -                  helm template|lint|history|env
remote  upgrade_or_deploy  helm upgrade
remote  install_or_deploy  helm install
local   update_repository  helm repo|dependency add|update|remove|build
verbs   -                  helm
read    -                  docker|podman ps|images|logs|inspect|stats|top|info|version|history|port|diff|events|search
read    -                  docker|podman compose|container|system|service ps|logs|config|top|images|df|stats|events
read    -                  docker-compose ps|logs|config|top|images
remote  push_or_publish    docker|podman buildx build --push
local   build_or_rebuild   docker|podman|docker-compose build
local   build_or_rebuild   docker|podman compose|buildx|image build
remote  push_or_publish    docker|podman push
local   download_image     docker|podman|docker-compose pull
local   download_image     docker|podman compose pull
local   start_or_deploy    docker-compose up
local   start_or_deploy    docker|podman compose up
local   stop               docker-compose down
local   stop               docker|podman compose down
local   start_container    docker|podman run -d --detach
local   delete_image       docker|podman rmi
local   tag_image          docker|podman tag
local   copy_file          docker|podman cp|save|load|login
opaque  -                  docker|podman|docker-compose run
opaque  -                  docker|podman compose run
verbs   -                  docker|podman|docker-compose
read    -                  terraform|tofu|terragrunt|pulumi|cdk plan|validate|output|graph|providers|preview|diff|synth
lint    -                  terraform|tofu fmt -check
local   edit_file          terraform|tofu fmt|init|get
remote  apply_or_deploy    terraform|tofu|terragrunt|pulumi apply|up
remote  update_state       terraform|tofu taint|untaint|force-unlock
read    -                  ansible-playbook --check --syntax-check --list-tasks --list-hosts
remote  copy_or_upload     aws s3 cp|sync|mv
remote  copy_or_upload     gsutil cp|rsync|mv
remote  create_bucket      aws s3 mb
remote  delete_bucket      aws s3 rb
local   download_file      aws s3api get-object
local   update_config      gcloud container clusters get-credentials
local   update_config      az aks get-credentials
read    -                  aws logs|dynamodb tail|filter-log-events|query|scan
remote  deploy             vercel --prod
remote  migrate            alembic upgrade|downgrade|stamp
local   create_migration   alembic revision
read    -                  alembic current|history|heads|check
verbs   -                  aws|gcloud|gsutil|az|bq|doctl|fly|flyctl|heroku|vercel|netlify|wrangler|firebase|supabase
verbs   -                  terraform|tofu|terragrunt|pulumi|cdk|argocd|flux|vault|stripe|prisma|rclone|eksctl

local   update_packages    npm|pnpm|yarn audit fix
local   update_packages    npm|pnpm|yarn audit --fix
local   update_version     npm|pnpm|yarn|poetry|uv version * --bump --major --minor --patch --new-version
read    -                  npm|pnpm|yarn|bun ls|list|view|info|show|outdated|audit|why|explain|search|whoami|version
read    -                  npm|pnpm|yarn|pip|pip3 config|pkg|cache get|list|dir
local   update_config      npm|pnpm|yarn|pip|pip3 config|pkg|cache|link|init|pack
local   install_or_add     npm|pnpm|yarn|bun install|i|ci|add|create
local   install_or_add     pip|pip3|pipx|uv|poetry|pipenv|pdm|conda|mamba|gem|bundle|composer|cargo install|add|require
local   install_or_add     apt|apt-get|yum|dnf|apk|brew|snap|choco|winget|mise|nvm|rustup|playwright install|add|use
local   install_or_add     go get|install
local   install_or_add     uv pip|tool install
local   uninstall_or_remove npm|pnpm|yarn|bun|pip|pip3|uv|poetry|conda|cargo|gem|composer uninstall|remove|rm
local   uninstall_or_remove apt|apt-get|yum|dnf|apk|brew|snap uninstall|remove|purge|autoremove|del
local   update_packages    npm|pnpm|yarn|bun|uv|poetry|pdm|conda|cargo|bundle|composer update|upgrade|sync|lock|dedupe
local   update_packages    apt|apt-get|yum|dnf|apk|brew update|upgrade|dist-upgrade|cleanup
local   update_packages    go mod tidy|download|vendor|init|edit
local   create_project     uv|cargo|dotnet|poetry venv|init|new
local   create_venv        venv|virtualenv
remote  publish            npm|pnpm|yarn|bun|uv|poetry|cargo publish
remote  publish_or_upload  twine upload
read    -                  pip|pip3|uv|poetry|cargo|brew freeze|check|tree|outdated|index|metadata|doctor
read    -                  uv pip freeze|check|tree
local   set_config         go env -w -u
read    -                  go list|doc|env|version
read    -                  go mod graph|why|verify
read    -                  dpkg -l -L -s -S --list
read    -                  rpm -q
read    -                  apt-cache
local   install            dpkg|rpm -i -U
verbs   -                  pip|pip3|pipx|uv|poetry|conda|gem|bundle|composer|cargo|apt|apt-get|yum|dnf|apk|brew|dotnet

local   update_snapshots   jest|vitest|playwright -u --update --updateSnapshot --update-snapshots
local   update_snapshots   pytest --snapshot-update
tests   -                  pytest|py.test|unittest|tox|nox|jest|vitest|mocha|ava|rspec|phpunit|ctest|bats|gotestsum
tests   -                  npm|pnpm|yarn|bun|deno|go|cargo|dotnet|swift|mix|flutter|dart|playwright|rails|zig test|t
tests   -                  cargo nextest
tests   -                  cypress run
local   format_code        ruff|eslint|biome|stylelint|golangci-lint|markdownlint --fix --fix-only --write --apply
local   format_code        rubocop -a -A --autocorrect
local   format_code        cargo clippy --fix
local   format_code        prettier|gofmt|goimports|gofumpt|shfmt -w --write
local   format_code        clang-format -i
lint    -                  black|isort|rustfmt --check --check-only --diff
lint    -                  ruff|cargo|dotnet|deno format|fmt --check --diff --verify-no-changes
local   format_code        black|isort|rustfmt|pre-commit
local   format_code        ruff|cargo|dotnet|deno|go|mix format|fmt|fix
lint    -                  ruff|eslint|biome|stylelint|golangci-lint|markdownlint|rubocop|prettier|gofmt|goimports|shfmt
lint    -                  flake8|pylint|shellcheck|hadolint|yamllint|actionlint|staticcheck|bandit|swiftlint|tflint
lint    -                  go|cargo|deno vet|clippy|lint
types   -                  mypy|pyright|vue-tsc|py_compile|compileall
types   -                  tsc --noEmit
types   -                  cargo|deno check
local   install            cmake --install
read    -                  coverage report
build   -                  tsc|gcc|g++|cc|clang|clang++|javac|rustc|ninja|webpack|esbuild|rollup|xcodebuild|cmake
build   -                  go|cargo|dotnet|swift|vite|next|astro|ng|uv|poetry|zig|bazel|mkdocs build
read    -                  make -n --just-print
tasks   -                  npm|pnpm|yarn|bun|mise|deno|turbo run|run-script|task
tasks   -                  make|just|task|rake|gradle|gradlew|mvn|mvnw|sbt|yarn|pnpm|turbo|manage.py|rails|artisan|mise
"""

# Before a subcommand or a wrapped command, these options are followed by a value.
OPTIONS_WITH_A_VALUE: Final = word_set(
    """-C -c -f -F -H -I -L -n -p -P -R -s -u -w --chdir --context --cwd --dir --directory --env-file --extra --file
    --filter --from --git-dir --group --host --kubeconfig --name --namespace --output --package --prefix --profile
    --project --project-name --python --region --repo --signal --user --with --work-tree --workspace"""
)

# The words in the name of a task that make it a check. Where several are there, the first row decides.
CHECK_WORDS: Final = {
    "tests": word_set("test tests spec specs e2e unit coverage pytest jest vitest"),
    "types": word_set("typecheck types type tsc mypy"),
    "lint": word_set("lint linter vet clippy eslint"),
    "build": word_set("build compile assemble package bundle all"),
    "check": word_set("check checks verify validate ci"),
}
