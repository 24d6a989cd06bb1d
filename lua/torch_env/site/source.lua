-- The text of site.lua: decoding it as editors save it, and finding the line that sets a key.
local source = {}

-- Returns nil for UTF-16 that is damaged.
function source.decode(text)
    if text:find("^\xFF\xFE") or text:find("^\xFE\xFF") then
        text = host.from_utf16(text)
    end
    return text and (text:gsub("^\xEF\xBB\xBF", ""):gsub("\r\n?", "\n"):gsub("^#![^\n]*", ""))
end

local function without_comments(text)
    text = text:gsub("%-%-%[(=*)%[(.-)%]%1%]", function(_, body) return (body:gsub("[^\n]", "")) end)
    return (text:gsub("%-%-[^\n]*", ""))
end

-- Where `key =` is written from `start` on: at the shallowest brace depth, since the same key may also be
-- set further down in a table that comes first.
local function find_key(text, key, start)
    local quoted = key:gsub("%p", "%%%0")
    local best, best_depth
    local bare, bracketed = "()%f[%w_]" .. quoted .. "%s*=", "()%[%s*[\"']" .. quoted .. "[\"']%s*%]%s*="
    for _, pattern in ipairs({ bare, bracketed }) do
        for offset in text:sub(start):gmatch(pattern) do
            local at = start + offset - 1
            local before = text:sub(start, at)
            local depth = select(2, before:gsub("{", "")) - select(2, before:gsub("}", ""))
            local inside = start == 1 or not text:sub(start, at):find("^[^{]*%b{}")
            if inside and (not best or depth < best_depth) then
                best, best_depth = at, depth
            end
        end
    end
    return best
end

-- Lua keeps no line numbers for values, so follow the keys through the text as far as they are written out.
function source.line_of(text, path)
    text = without_comments(text):lower()
    local at
    for _, key in ipairs(path) do
        at = type(key) == "string" and find_key(text, key:lower(), at or 1) or at
    end
    at = at or text:match(".*()return") or 1
    return select(2, text:sub(1, at):gsub("\n", "")) + 1
end

return source
