#include "solvers/batch/pipeline.hpp"

#include <semaphore>

#include "framework/core/threads/workers.hpp"
#include "solvers/batch/status_counts.hpp"
#include "solvers/problem/datasets.hpp"

namespace ladle::solvers::batch {
namespace {

// The entries from number `first` on, in C order, of a matrix with `width` columns.
template <Scalar T>
void read_entries(const MatrixSource<T>& source, Index width, Index first, HostSpan<T> to) {
  while (!to.empty()) {
    const Index row = first / width;
    const Index column = first % width;
    const Box box = column == 0 && to.size() >= width
                        ? Box{{row, row + to.size() / width}, {0, width}}
                        : Box{{row, row + 1}, {column, std::min(width, column + to.size())}};
    source.read(box, Layout::row_major, to.first(box.size()));
    first += box.size();
    to = to.from(box.size());
  }
}

class Turn {
 public:
  explicit Turn(std::counting_semaphore<>& turns) : turns_(turns) { turns_.acquire(); }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() { turns_.release(); }

 private:
  std::counting_semaphore<>& turns_;
};

template <Scalar T>
class Pipeline {
 public:
  Pipeline(const Request& request, const Plan& plan, JobContext& context)
      : request_(request),
        plan_(plan),
        context_(context),
        kernels_(make_kernels(context.device.info(), request.parameters)),
        buffers_(context.memory, request, *kernels_, plan),
        regions_(create_results(request.problem, context.output)),
        reading_(buffers_.decode, context.log),
        counts_(request.parameters),
        staging_(context.device, context.threads, buffers_.ring, plan.ring),
        transfer_(staging_, context.comm, {}),
        a_(request.problem.a->open(transfer_, reading_)),
        b_(request.problem.b ? request.problem.b->open(transfer_, reading_) : nullptr) {
    for (Index worker = 0; worker < plan.workers; ++worker) {
      streams_.push_back(context.device.make_stream());
    }
  }

  void run() {
    const Range mine = even_share(request_.count(), context_.comm.size(), context_.comm.rank());
    const auto bytes = static_cast<double>(request_.a_bytes() + request_.b_bytes());
    context_.log.begin_stage("solve", bytes * mine.size(), "B");
    read_shared();
    const Range chunks{0, ceil_div(mine.size(), plan_.chunk)};
    for_each_on_workers(context_.threads, plan_.workers, chunks, [&](Index worker, Index chunk) {
      const Range systems = shifted(chunk_of(mine.size(), plan_.chunk, chunk), mine.begin);
      read(buffers_.workers[worker], systems);
      solve(buffers_.workers[worker], systems, *streams_[worker]);
      write(buffers_.workers[worker], systems);
      context_.log.advance(bytes * systems.size());
    });
    counts_.report(request_.count(), a_->underflowed(), context_.comm, context_.log);
    const auto phase = context_.log.phase("sync");
    context_.output.finish();
  }

 private:
  // What all systems have in common.
  void read_shared() {
    const Problem& problem = request_.problem;
    if (problem.shared_rhs) upload(*b_, size_of<T>, {0, problem.rows}, buffers_.shared_b);
    using Wide = std::complex<double>;
    staging_.upload(buffers_.shifts, size_of<Wide>, [&](Bytes offset, HostBytes piece) {
      const HostSpan<Wide> shifts = piece.as<Wide>();
      const Index first = offset / size_of<Wide>;
      read_as(*problem.shifts, {{first, first + shifts.size()}, {0, 1}}, Layout::row_major, shifts,
              reading_);
      for (Index i = 0; i < shifts.size(); ++i) {
        if (std::isfinite(std::abs(shifts[i]))) continue;
        fail("the `shift` in {} holds NaN, infinity or a missing value, in row {} counting from 1.",
             problem.shifts->info().where, first + i + 1);
      }
    });
  }

  void read(const WorkerBuffers& worker, Range systems) {
    const Turn turn(readers_);
    const auto phase = context_.log.phase("read");
    upload(*a_, request_.a_bytes(), systems, worker.a);
    if (request_.b_bytes() > 0) upload(*b_, request_.b_bytes(), systems, worker.b);
  }

  // A system is a row of the source, and takes `each` bytes.
  void upload(const MatrixSource<T>& source, Bytes each, Range systems, DeviceBytes to) {
    staging_.upload(to.first(systems.size() * each), size_of<T>,
                    [&](Bytes offset, HostBytes piece) {
                      read_entries(source, each / size_of<T>,
                                   (systems.begin * each + offset) / size_of<T>, piece.as<T>());
                    });
  }

  void solve(const WorkerBuffers& worker, Range systems, Stream& stream) {
    const auto phase = context_.log.phase("solve");
    kernels_->solve(buffers_.systems(request_, worker, systems.size()), worker.temporary, stream);
    stream.synchronize();
  }

  void write(const WorkerBuffers& worker, Range systems) {
    const auto phase = context_.log.phase("write");
    for (std::size_t i = 0; i < request_.results.size(); ++i) {
      const ResultSize& result = request_.results[i];
      const Bytes start = systems.begin * result.bytes;
      staging_.download(worker.results[i].first(systems.size() * result.bytes), size_of<double>,
                        [&](Bytes offset, ConstHostBytes piece) {
                          counts_.add(result.kind, start + offset, piece);
                          if (regions_.contains(result.kind))
                            regions_.at(result.kind).write(start + offset, piece);
                        });
    }
  }

  const Request& request_;
  const Plan& plan_;
  JobContext& context_;
  std::unique_ptr<Kernels> kernels_;
  Buffers buffers_;
  std::map<Result, Region> regions_;
  ReadContext reading_;
  StatusCounts counts_;
  Staging staging_;
  MatrixTransfer<T> transfer_;
  SourcePtr<T> a_;
  SourcePtr<T> b_;
  std::vector<std::unique_ptr<Stream>> streams_;
  std::counting_semaphore<> readers_{most_readers};
};

}  // namespace

WorkerBuffers::WorkerBuffers(Workspace& memory, const Request& request, const Kernels& kernels,
                             Index chunk)
    : a(memory.device.take(checked_multiply(chunk, request.a_bytes()))),
      b(memory.device.take(checked_multiply(chunk, request.b_bytes()))),
      temporary(memory.device.take(kernels.temporary_bytes(chunk))) {
  for (const ResultSize& result : request.results) {
    results.push_back(memory.device.take(checked_multiply(chunk, result.bytes)));
  }
}

Systems Buffers::systems(const Request& request, const WorkerBuffers& worker, Index count) const {
  Systems systems{.count = count,
                  .a = worker.a.data(),
                  .b = (shared_b.empty() ? worker.b : shared_b).data(),
                  .shifts = shifts.empty() ? nullptr : shifts.data()};
  for (std::size_t i = 0; i < worker.results.size(); ++i) {
    systems.results[static_cast<int>(request.results[i].kind)] = worker.results[i].data();
  }
  return systems;
}

Buffers::Buffers(Workspace& memory, const Request& request, const Kernels& kernels,
                 const Plan& plan)
    : ring(memory.host.take(plan.ring.bytes())),
      decode(memory.host.take(plan.decode)),
      shared_b(memory.device.take(request.shared_b_bytes())),
      shifts(memory.device.take(request.shifts_bytes())) {
  for (Index worker = 0; worker < plan.workers; ++worker) {
    workers.emplace_back(memory, request, kernels, plan.chunk);
  }
}

void run(const Request& request, const Plan& plan, JobContext& context) {
  dispatch(request.problem.type, [&]<Scalar T>(T) { Pipeline<T>(request, plan, context).run(); });
}

}  // namespace ladle::solvers::batch
