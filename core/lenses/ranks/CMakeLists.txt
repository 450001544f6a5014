target_sources(fxlens_lenses PRIVATE
    Classes.cpp Membership.cpp Program.cpp RankFindings.cpp RankText.cpp Ranks.cpp RunOrder.cpp
    Schedule.cpp TwinAnalyser.cpp WaitFor.cpp)
