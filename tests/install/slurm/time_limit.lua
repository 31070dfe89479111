-- Runs the script in arg[1], and has SIGUSR1 sent to it in the third iteration after each start.
local topopt = require "gpuopt".topopt
local minimize, iterations = topopt.minimize, 0

function topopt.minimize(options)
  function options.on_iteration()
    iterations = iterations + 1
    if iterations == 3 then assert(os.execute "kill -USR1 $PPID") end
  end
  return minimize(options)
end

dofile(table.remove(arg, 1))
