version: "2"
run:
  allow-parallel-runners: true
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, exhaustive, forbidigo, gosec, nilerr, noctx, revive, rowserrcheck, sqlclosecheck, unparam]
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|NewTimer|NewTicker|Tick)$
          msg: the core is given the time
        - pattern: ^(uuid\.New(Random|String|V7)?|rand\.(Int.*|Uint.*|Float.*|N|Perm|Shuffle))$
          msg: the core is given its randomness
        - pattern: ^fmt\.Print.*$
          msg: the core does no I/O
    gosec:
      excludes:
        - G104 # errcheck covers unchecked errors
        - G115 # integer conversions: amounts are range-checked where they enter
        - G304 # commands open the files that their user names
        - G404 # jitter and simulations want seeded randomness; secrets use crypto/rand
    depguard:
      rules:
        core:
          files: ["**/internal/core/*.go", "!$test"]
          list-mode: strict
          allow: [bytes, cmp, crypto/hmac, crypto/sha256, encoding/hex, encoding/json, errors, fmt, iter, maps, math, regexp, slices, strconv, strings, time, unicode, unicode/utf8,
            github.com/google/uuid, github.com/pixonce/pixonce/pix$, github.com/pixonce/pixonce/payment$, github.com/pixonce/pixonce/provider$]
        records:
          files: ["**/pix/*.go", "**/payment/*.go", "**/provider/**", "!$test"]
          deny:
            - pkg: github.com/pixonce/pixonce/internal
              desc: public records and adapters stand below the gateway
        store:
          files: ["**/internal/store/**", "!$test"]
          deny:
            - pkg: github.com/pixonce/pixonce/internal/engine
              desc: the store stands below the engine
        sandbox:
          files: ["**/sandbox/**", "!$test"]
          deny:
            - {pkg: github.com/pixonce/pixonce/internal, desc: the judge shares no logic with the gateway}
            - {pkg: github.com/pixonce/pixonce/provider, desc: the judge shares no wire types with the adapters}
            - {pkg: github.com/pixonce/pixonce/payment, desc: the judge shares no records with the gateway}
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path-except: internal/core/
      - linters: [forbidigo, gosec, noctx]
        path: _test\.go
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/pixonce/pixonce]
