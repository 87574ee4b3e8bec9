-- Argo CD's health check for an ImageUpdatePolicy.
--
-- An update has landed when its Application is Healthy, so a policy that made that Application wait would
-- wait for ever. It is therefore never Progressing, and Degraded only in an Application that it cannot
-- depend on. The message always has its state.

local metadata, spec, status = obj.metadata, obj.spec or {}, obj.status or {}
if status.state == nil or status.observedGeneration ~= metadata.generation then
  return { status = "Healthy", message = "landfall has not seen this version of the policy yet" }
end

local function is_deployed_by_another()
  local own = (spec.applicationRef or {}).name or ""
  local id = (metadata.annotations or {})["argocd.argoproj.io/tracking-id"] or ""
  -- Argo CD gives this script no string library. An id is <application>:<group>/<kind>:<namespace>/<name>.
  local function names(application)
    return id >= application .. ":" and id < application .. ";"
  end
  return id ~= "" and not names(own) and not names(metadata.namespace .. "_" .. own)
end

-- The Application that deploys the policy may also be the one to create or change its Application.
local needs_parent = status.reason == "ApplicationNotFound"
  or ((spec.writeBack or {}).git or {}).target == "ApplicationManifest"
local has_failed = status.state == "Blocked" or status.state == "Stalled"
return {
  status = (has_failed and is_deployed_by_another() and not needs_parent) and "Degraded" or "Healthy",
  message = status.state .. " (" .. (status.reason or "") .. "): " .. (status.message or ""),
}
