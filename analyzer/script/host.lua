-- What C calls. Errors leave as one line that names the pattern's file and line.
local ffi = require("ffi")
local dispatch = require("dispatch")
local guard = require("guard")
local ratios = require("ratios")
local records = require("records")
local registry = require("registry")
local results = require("results")
local sandbox = require("sandbox")

-- Each pattern's loop is compiled by itself, which takes more traces than the default allows.
jit.opt.start("maxtrace=8000", "maxmcode=16384", "sizemcode=512")
-- Compiling what runs once, while patterns load, took longer than running it.
jit.off()

---@param declarations string the FFI's, from desk.h
---@param pointer lightuserdata
---@return table<string, fun(argument: any): any>
return function(declarations, pointer)
  ffi.cdef(declarations)
  local desk = ffi.cast("struct sw_desk *", pointer)
  local sources, catalogue, run_batch
  local host = {}

  function host.load(given)
    sources = given
    if sources.limits then
      guard.open()
    end
    catalogue = registry.load(sources)
    return registry.describe(catalogue)
  end

  function host.run_batch()
    if not run_batch then
      run_batch = dispatch.new(desk, catalogue, sources, records.new(desk, declarations, sources.kinds))
      jit.on()
    end
    run_batch()
  end

  function host.conclude(facts)
    jit.on()
    local document = results.conclude(desk, catalogue, facts)
    local runtime = document.efficiency and document.efficiency.runtime_seconds or facts.run.seconds
    document.metrics = ratios.summarize(desk, catalogue, runtime)
    return document
  end

  function host.explain_hang(facts)
    jit.on()
    for _, loaded in ipairs(catalogue.patterns) do
      if loaded.built_in and loaded.pattern.explain_hang then
        sandbox.running = loaded.path
        return loaded.pattern.explain_hang(facts)
      end
    end
  end

  for name, step in pairs(host) do
    host[name] = function(argument)
      local ok, result = guard.attempt(step, argument)
      if not ok then
        error(result, 0)
      end
      return result
    end
    jit.off(host[name])
  end
  return host
end
