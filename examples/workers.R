# Spawns one R worker for each slot of the universe, and has each run an expression.
#
#     brood run --host node1:2,node2:2 -n 1 Rscript workers.R
library(Rmpi)

mpi.spawn.Rslaves()
answers <- mpi.remote.exec(paste("worker", mpi.comm.rank(), "on", mpi.get.processor.name()))
writeLines(unlist(answers))

invisible(mpi.close.Rslaves())
mpi.quit()
