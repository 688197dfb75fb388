//! The names by which ecosystems mark their files: globs for one part of a path, in lower case.

pub(super) const FIXTURE_FOLDERS: &str = "
    fixtures __fixtures__ testdata test-data test_data test-fixtures test_fixtures __snapshots__
    __file_snapshots__ __image_snapshots__ *-snapshots cassettes goldens proptest-regressions";

/// Folders that hold expected output, unless the file is code.
pub(super) const OUTPUT_FOLDERS: &str = "snapshots snapshot golden expected baselines fixture";

pub(super) const EXPECTATIONS: &str = "
    *.snap *.snap.* *.pending-snap *.snapshot *.golden *.golden.* *.expected *.expected.* *.ambr
    *.approved.* *.verified.* *.stderr *.stdout *.trycmd *.fixture.* *.proptest-regressions
    expected.txt expected.json expected*.out expected_output* expected-output*";

pub(super) const LOCKFILES: &str = "
    *.lock *.lockb *.lockfile package-lock.json npm-shrinkwrap.json pnpm-lock.yaml shrinkwrap.yaml
    go.sum go.work.sum packages.lock.json package.resolved pylock.toml pylock.*.toml .terraform.lock.hcl
    conda-lock.yml cabal.project.freeze";

pub(super) const CONFIGURATION: &str = "
    .* cargo.toml rust-toolchain rust-toolchain.toml clippy.toml rustfmt.toml deny.toml nextest.toml
    cross.toml tarpaulin.toml insta.yaml typos.toml _typos.toml taplo.toml
    pyproject.toml setup.cfg tox.ini tox.toml pytest.ini pytest.toml mypy.ini ruff.toml ty.toml uv.toml
    pyrefly.toml pyrightconfig.json pylintrc pylintrc.toml noxfile.py toxfile.py hatch.toml hatch_build.py
    pdm.toml pdm_build.py poetry.toml pixi.toml pipfile manifest.in *requirements*.txt requirements*.in
    constraints*.txt environment.yml environment.yaml unittest.cfg nose2.cfg pip.conf py.typed pyvenv.cfg
    package.json package.yaml pnpm-workspace.yaml tsconfig*.json jsconfig*.json deno.json deno.jsonc
    jsr.json bunfig.toml biome.json biome.jsonc rome.json dprint.json tslint.json oxlintrc.json turbo.json
    nx.json lerna.json rush.json angular.json knip.json knip.jsonc knip.ts cspell.json cypress.json
    jasmine.json mocha.opts gulpfile.* gruntfile.* jakefile* binding.gyp eslint-suppressions.json
    {jest,vitest,vite,eslint,prettier,babel,webpack,rollup,rolldown,playwright,cypress,karma,ava,xo}.{config,conf,setup,workspace,projects}.*
    {tsup,tsdown,esbuild,stylelint,oxlint,oxfmt,commitlint,lint-staged,wdio,nyc,stryker,postcss,tailwind}.{config,conf}.*
    {next,nuxt,svelte,astro,metro,vue}.config.* {vitest,vite,jest,webpack}.*.config.*
    go.mod go.work staticcheck.conf revive.toml magefile.go
    pom.xml *.gradle *.gradle.kts gradle.properties gradlew gradlew.bat mvnw mvnw.cmd *.versions.toml
    *.sbt ivy.xml build.xml testng*.xml junit-platform.properties lombok.config checkstyle*.xml
    *suppressions.xml spotbugs*.xml findbugs*.xml pmd*.xml detekt*.yml lint-baseline.xml *-baseline.*
    makefile gnumakefile makefile.* *.mk *.mak justfile *.just taskfile.yml taskfile.yaml mise.toml
    cmakelists.txt *.cmake cmakepresets.json meson.build meson_options.txt configure configure.ac
    sconstruct sconscript *.bazel *.bzl conanfile.* vcpkg.json build.zig build.zig.zon cppcheck*.txt
    dockerfile dockerfile.* *.dockerfile containerfile {docker-,}compose*.{yml,yaml} *.nix earthfile
    gemfile *.gemspec rakefile *.rake composer.json phpunit.xml* phpstan*.neon* psalm.xml* phpcs.xml*
    *.csproj *.fsproj *.sln *.runsettings directory.*.{props,targets} global.json nuget.config
    package.swift podfile pubspec.yaml analysis_options.yaml mix.exs rebar.config *.cabal stack.yaml
    codecov.yml codecov.yaml jenkinsfile azure-pipelines*.yml appveyor.yml action.yml action.yaml
    lefthook.yml prek.toml ci-heal.toml codeowners renovate.json*";

/// Build scripts, unless they lie among the source.
pub(super) const BUILD_SCRIPTS: &str = "build.rs setup.py";

/// Build scripts and configuration at the top of a repository or in a folder of scripts.
pub(super) const TOP_SCRIPTS: &str = "
    *.config.* *.conf.{js,cjs,mjs,ts} build.* build workspace dodo.py fabfile.py manage.py
    {run,run_,run-,}{tests,checks,lint,ci} {run,run_,run-}{test,tests,checks,lint,ci}.*
    {test,tests,check,checks,lint,verify,ci,format,fmt}*.{sh,bash,ps1,bat,cmd}";

pub(super) const SCRIPT_FOLDERS: &str = "scripts script tools hack build";

/// What CI runs from a folder of scripts.
pub(super) const CHECK_SCRIPTS: &str =
    "*test* *check* *lint* *verify* ci ci[._-]* *build *build[._-]* *coverage*";

pub(super) const CONFIGURATION_FOLDERS: &str = "config configs conf configuration etc";

/// In a folder of configuration, a file that is named after a tool.
pub(super) const TOOL_NAMES: &str = "
    {eslint,jest,vitest,mocha,karma,ava,nyc,c8,prettier,stylelint,biome,babel,webpack,rollup,vite,tsc}{,rc}{.,-,_}*
    {playwright,cypress,jasmine,pytest,mypy,ruff,flake8,pylint,pyright,coverage,tox,golangci,rubocop,phpstan}{,rc}{.,-,_}*";

pub(super) const TOOL_FOLDERS: &str =
    ".* node_modules site-packages __pycache__ *.egg-info *.dist-info buildsrc";

pub(super) const TOP_TOOL_FOLDERS: &str =
    "ci xtask gradle requirements vendor venv cmake build-logic";

/// Files that an interpreter or a runner loads by itself.
pub(super) const HOOKS: &str = "
    *.pth *.pyc sitecustomize.py usercustomize.py org.junit.* org.testng.*";

pub(super) const SOURCE_FOLDERS: &str = "src lib app source internal pkg";

pub(super) const TEST_FOLDERS: &str = "
    test tests __tests__ __test__ __mocks__ step_definitions step-definitions e2e cypress benches testsuite unittests *.tests
    {unit,integration,e2e,functional,acceptance,ui,smoke,runtime,type}{_,-,}{test,tests}
    test{_,-,}{util,utils,helper,helpers,support} testfixtures androidtest jvmtest commontest";

pub(super) const TOP_TEST_FOLDERS: &str = "testing spec specs t";

pub(super) const TESTS: &str = "
    test.* tests.* conftest.py test_*.{py,rs,c,cc,cpp,rb,sh,lua,r,js,mjs,cjs,ts} test-*.{js,mjs,cjs,ts,c,r}
    *_test.* *_tests.* *-test.* *.test.* *.tests.* *.test-d.* *.spec.* *_spec.{rb,lua,js,ts} *_unittest.*
    *.cy.* *.e2e.* *.e2e-spec.* *.bench.* *.bats *.t *.feature *.tst.ts
    test{_,-,}{util,utils,helper,helpers,support,setup}.* setuptests.* setup-tests.* spec_helper.rb";

/// Languages that name a test after its class, so that case matters: `Latest.java` is no test.
pub(super) const CLASS_EXTENSIONS: &[&str] =
    &["java", "kt", "scala", "groovy", "cs", "php", "swift"];

pub(super) const CLASS_SUFFIXES: &[&str] = &["Test", "Tests", "TestCase", "IT"];
